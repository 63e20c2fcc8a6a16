"""A symbol's terms, and what a price move is worth in the account's currency."""

import logging
import re
from dataclasses import dataclass
from typing import Any, Literal

from agent.errors import UserError
from agent.settings import Settings
from agent.times import DAY

log = logging.getLogger(__name__)

CURRENCIES = frozenset({
    "USD", "EUR", "GBP", "JPY", "CHF", "CAD", "AUD", "NZD", "SEK", "NOK", "DKK", "PLN", "CZK", "HUF", "TRY", "ZAR",
    "MXN", "SGD", "HKD", "CNH", "CNY", "RUB", "ILS", "INR", "BRL", "THB", "KRW",
})  # fmt: skip
_METAL_CONTRACTS = {"XAU": 100.0, "GOLD": 100.0, "XAG": 5000.0, "SILVER": 5000.0}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday")
_FUTURES_MODES = (1, 33)

SwapUnit = Literal["points", "base", "profit", "account", "percent"]
_SWAP_UNITS: dict[int, SwapUnit] = {
    1: "points", 2: "base", 4: "account", 5: "percent", 6: "percent", 7: "points", 8: "points", 9: "profit",
}  # fmt: skip


@dataclass(frozen=True)
class Instrument:
    currency: str  # the account's
    digits: int
    tick_size: float
    contract_size: float
    rate: float | None  # account money per unit of the price's currency; None means 1 / price, and 0 unknown
    min_lots: float = 0.01
    max_lots: float = 500.0
    lot_step: float = 0.01
    min_stop_points: float = 0.0
    swap_unit: SwapUnit = "points"
    swap_long: float = 0.0
    swap_short: float = 0.0
    triple_swap_day: int | None = 2  # Monday is 0; None means one swap every night of the week

    @property
    def point(self) -> float:
        return 10.0**-self.digits

    def money(self, move: float, lots: float, price: float) -> float:
        return move * lots * self.contract_size * (1 / price if self.rate is None else self.rate)

    def swap(self, direction: int, lots: float, price: float, opened: int, closed: int) -> float:
        """Charged at each midnight of the source's clock; the triple day pays for the weekend."""
        amount = self.swap_long if direction > 0 else self.swap_short
        ending = [(day + 3) % 7 for day in range(opened // DAY, closed // DAY)]
        triple = self.triple_swap_day
        amount *= len(ending) if triple is None else sum(3 if day == triple else day < 5 for day in ending)
        if self.swap_unit == "account":
            return amount * lots
        per_unit = {
            "points": self.point,
            "percent": price / 100 / 360,
            "base": price / self.contract_size,
            "profit": 1 / self.contract_size,
        }
        return self.money(amount * per_unit[self.swap_unit], lots, price)


def instrument_for_file(symbol: str, digits: int, settings: Settings) -> Instrument:
    terms = settings.instrument
    letters = re.sub("[^A-Z]", "", symbol.upper())
    base, quote = (letters[:3], letters[3:6]) if letters[3:6] in CURRENCIES else ("", "USD")
    currency = settings.paper.currency
    if currency == "auto":
        currency = "USD" if "USD" in (base, quote) else base if base in CURRENCIES else quote
    if terms.rate == "auto" and currency not in (base, quote):
        raise UserError(
            f"A file holds no rate from {quote} to {currency}. Set instrument.rate, or paper.currency = auto."
        )
    metal = next((size for name, size in _METAL_CONTRACTS.items() if letters.startswith(name)), 1.0)
    digits = digits if terms.digits == "auto" else terms.digits
    return Instrument(
        currency=currency,
        digits=digits,
        tick_size=10.0**-digits,
        contract_size=(100_000.0 if base in CURRENCIES else metal)
        if terms.contract_size == "auto"
        else terms.contract_size,
        rate=(1.0 if currency == quote else None) if terms.rate == "auto" else terms.rate,
        min_lots=terms.min_lots,
        max_lots=terms.max_lots,
        lot_step=terms.lot_step,
        min_stop_points=terms.min_stop_points,
        swap_long=terms.swap_long_points,
        swap_short=terms.swap_short_points,
        triple_swap_day=None if terms.triple_swap_day == "none" else _WEEKDAYS.index(terms.triple_swap_day),
    )


def instrument_from_terminal(info: dict[str, Any], currency: str) -> Instrument:
    """`info` is the terminal's SymbolInfo."""
    tick_size, contract_size = info["trade_tick_size"] or info["point"], info["trade_contract_size"] or 1.0
    rate = info["trade_tick_value"] / tick_size / contract_size
    if info["trade_calc_mode"] not in _FUTURES_MODES and currency in (info["currency_profit"], info["currency_base"]):
        is_pair = info["trade_calc_mode"] in (0, 5)
        rate = 1.0 if currency == info["currency_profit"] else None if is_pair else rate
    mode = info["swap_mode"]
    if mode == 3:  # in the margin currency, which is one of the other two
        mode = 9 if info["currency_margin"] == info["currency_profit"] else 2
    if mode and mode not in _SWAP_UNITS:
        log.warning("%s has swap mode %s, which is unknown: paper trades pay no swap.", info["name"], mode)
    charged = mode in _SWAP_UNITS
    return Instrument(
        currency=currency,
        digits=info["digits"],
        tick_size=tick_size,
        contract_size=contract_size,
        rate=rate,
        min_lots=info["volume_min"],
        max_lots=info["volume_max"],
        lot_step=info["volume_step"] or 0.01,
        min_stop_points=info["trade_stops_level"],
        swap_unit=_SWAP_UNITS.get(mode, "points"),
        swap_long=info["swap_long"] * charged,
        swap_short=info["swap_short"] * charged,
        # The terminal counts from Sunday.
        triple_swap_day=info["swap_rollover3days"] - 1 if 1 <= info["swap_rollover3days"] <= 5 else None,
    )
