"""A stand-in for the MetaTrader5 package, as its documentation and its wheel describe it.

Its world is a folder, named by STAND_IN_TERMINAL, so that a test can steer it from another process: bars.npy holds
every bar that will ever exist, and world.json the broker's time and the faults to show. It has no order call.
"""

import json
import os
import time
from pathlib import Path

import numpy as np

RATES = np.dtype(
    [("time", "<i8"), *((name, "<f8") for name in ("open", "high", "low", "close")),
     ("tick_volume", "<u8"), ("spread", "<i4"), ("real_volume", "<u8")]
)  # fmt: skip
_SECONDS = {
    **{minutes: 60 * minutes for minutes in (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30)},
    16385: 3600, 16386: 7200, 16387: 10800, 16388: 14400, 16390: 21600, 16392: 28800, 16396: 43200, 16408: 86400,
    32769: 604800, 49153: 2678400,
}  # fmt: skip
_DEFAULTS = {
    "installed": True, "running": True, "connected": True, "server": "StandIn-Demo", "currency": "USD",
    "symbols": ["EURUSD", "GBPUSD"], "bar_seconds": 3600, "maxbars": 100_000, "largest_count": 100_000,
    "partial_replies": [], "hang_in": None, "live_spread": 14, "zero_tick": False, "symbol_info": {},
}  # fmt: skip
_session = {}


def reset():
    _session.update(error=(0, ""), linked=False, selected=set(), replies=0)


reset()


class _Record(tuple):
    """Like the real ones: attributes and _asdict, but no pickling."""

    def __new__(cls, **fields):
        record = super().__new__(cls, fields.values())
        record.__dict__.update(fields)
        return record

    def _asdict(self):
        return dict(self.__dict__)

    def __reduce__(self):
        raise TypeError("cannot pickle a MetaTrader5 record")


def _world():
    while True:
        try:
            return _DEFAULTS | json.loads((Path(os.environ["STAND_IN_TERMINAL"]) / "world.json").read_text())
        except (json.JSONDecodeError, PermissionError):
            time.sleep(0.001)  # the test is writing it


def _fail(code, message, value=None):
    _session["error"] = (code, message)
    return value


def _linked(failure=None, code=-10004):
    def decorate(function):
        def call(*arguments):
            world = _world()
            if world["hang_in"] == function.__name__:
                time.sleep(100)
            _session["linked"] &= world["running"]
            if not _session["linked"]:
                return _fail(code, "No IPC connection", failure)
            _session["error"] = (1, "Success")
            return function(world, *arguments)

        return call

    return decorate


def _visible(world):
    """The bars that have begun. The last is part-formed, unless the market has shut since."""
    bars = np.load(Path(os.environ["STAND_IN_TERMINAL"]) / "bars.npy")
    now = world["now"] if world["connected"] else world.get("cut_off_at", world["now"])
    bars = bars[bars["time"] <= now].astype(RATES)
    tick_time = min(now, int(bars["time"][-1]) + world["bar_seconds"] - 1)
    if tick_time == now:
        last, share = bars[-1], (now - bars["time"][-1]) / world["bar_seconds"]
        price = round(last["open"] + share * (last["close"] - last["open"]), 5)
        last["high"], last["low"], last["close"] = max(last["open"], price), min(last["open"], price), price
        last["tick_volume"] = 1
    return bars, tick_time


def initialize(path="", /, **options):
    world = _world()
    if world["hang_in"] == "initialize":
        time.sleep(100)
    if not isinstance(path, str) or None in options.values():
        return _fail(-2, "Invalid arguments", False)
    if not world["installed"]:
        return _fail(-10003, "IPC initialize failed, MetaTrader 5 x64 not found", False)
    if not world["running"]:
        return _fail(-10005, "IPC timeout", False)
    _session.update(linked=True, error=(1, "Success"), selected=set())
    return True


def shutdown():
    _session.update(linked=False, error=(1, "Success"))
    return True


def last_error():
    return _session["error"]


@_linked()
def terminal_info(world):
    return _Record(connected=world["connected"], maxbars=world["maxbars"], path=r"C:\StandIn", name="Stand-in")


@_linked()
def account_info(world):
    return _Record(login=1, server=world["server"], currency=world["currency"], leverage=30, trade_mode=0)


@_linked(code=-5)
def symbols_get(world):
    return tuple(_Record(name=name) for name in world["symbols"])


@_linked(failure=False)
def symbol_select(world, symbol, enable=True):
    if symbol not in world["symbols"]:
        return _fail(-1, "Terminal: Call failed", False)
    _session["selected"].add(symbol)
    return True


@_linked()
def symbol_info(world, symbol):
    if symbol not in world["symbols"]:
        return _fail(-4, "Terminal: Not found")
    fields = {
        "name": symbol, "digits": 5, "point": 1e-5, "trade_tick_size": 1e-5, "trade_tick_value": 1.0,
        "trade_contract_size": 100_000.0, "trade_calc_mode": 0, "trade_stops_level": 0, "chart_mode": 0,
        "currency_base": "EUR", "currency_profit": "USD", "currency_margin": "EUR",
        "volume_min": 0.01, "volume_max": 500.0, "volume_step": 0.01,
        "swap_mode": 1, "swap_long": 0.0, "swap_short": 0.0, "swap_rollover3days": 3,
    }  # fmt: skip
    return _Record(**fields | world["symbol_info"])


@_linked()
def symbol_info_tick(world, symbol):
    if symbol not in _session["selected"]:
        return _fail(-4, "Terminal: Not found")
    bars, tick_time = _visible(world)
    bid = float(bars["close"][-1])
    fields = {"time": tick_time, "bid": bid, "ask": round(bid + world["live_spread"] * 1e-5, 5), "last": 0.0}
    fields |= {"volume": 0, "time_msc": tick_time * 1000, "flags": 6, "volume_real": 0.0}
    return _Record(**(dict.fromkeys(fields, 0) if world["zero_tick"] else fields))


@_linked()
def copy_rates_from_pos(world, symbol, timeframe, position, count):
    if not isinstance(timeframe, int) or not isinstance(count, int | np.integer) or count >= 2**31:
        raise SystemError("copy_rates_from_pos returned a result with an exception set")
    if symbol not in _session["selected"]:
        return _fail(-1, "Terminal: Call failed")
    if _SECONDS.get(timeframe) != world["bar_seconds"] or count >= world["maxbars"] or count > world["largest_count"]:
        return _fail(-2, "Terminal: Invalid params")
    if _session["replies"] < len(world["partial_replies"]):
        ready = world["partial_replies"][_session["replies"]]
        _session["replies"] += 1
        if ready is None:
            return _fail(-1, "Terminal: Call failed")
        count = min(count, ready)
    bars, _ = _visible(world)
    return bars[max(0, len(bars) - position - count) : len(bars) - position]
