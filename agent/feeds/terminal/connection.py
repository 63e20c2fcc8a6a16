"""A connection to the terminal: the account, the symbol, and the meaning of each failure."""

import contextlib
import difflib
from pathlib import Path
from typing import Any

import psutil

from agent.errors import UserError
from agent.feeds.terminal.link import Call, Link, Reply, TerminalDown
from agent.settings import TerminalSettings

INVALID_PARAMETERS = -2
_AUTHORIZATION_FAILED = -6
_LINK_FAILURES = -10000  # and below
_NOT_INSTALLED = ("not found", "Process create failed")


class Connection:
    def __init__(self, link: Link, settings: TerminalSettings) -> None:
        self._link, self._settings = link, settings
        self._seen_running_in: str | None = None

    def open(self) -> None:
        """Gives no login, so the terminal stays on the account that its user chose."""
        if self._seen_running_in and not self._settings.relaunch and not _is_running(self._seen_running_in):
            raise TerminalDown("The terminal was closed. Start it again, or set terminal.relaunch = true.")
        path = self._settings.path
        reply = self._link.call("initialize", *([path] if path else []))
        if not reply.value:
            if any(sign in reply.message for sign in _NOT_INSTALLED):
                raise UserError(
                    f"No MetaTrader 5 terminal was found ({reply.message}). "
                    "Install it from your broker, or set terminal.path to its terminal64.exe."
                )
            fix = (
                "Log in to an account in it" if reply.code == _AUTHORIZATION_FAILED else "Start it as this Windows user"
            )
            raise TerminalDown(f"The terminal does not answer ({reply.code}: {reply.message}). {fix}.")
        folder = self.need("terminal_info")["path"]
        if _is_running(folder):
            self._seen_running_in = folder

    def close(self) -> None:
        self._link.close()

    def attempt(self, name: Call, *arguments: object) -> Reply:
        reply = self._link.call(name, *arguments)
        if (reply.value is None or reply.value is False) and reply.code <= _LINK_FAILURES:
            raise TerminalDown(f"The link to the terminal is lost ({reply.code}: {reply.message}). Check that it runs.")
        return reply

    def need(self, name: Call, *arguments: object) -> Any:
        reply = self.attempt(name, *arguments)
        if reply.value is None or reply.value is False:
            raise TerminalDown(
                f"The terminal failed at {name} ({reply.code}: {reply.message}). Check that it is logged in."
            )
        return reply.value

    def require_broker(self) -> dict[str, Any]:
        """Without its broker the terminal serves old bars and reports no error. Returns its TerminalInfo."""
        info: dict[str, Any] = self.need("terminal_info")
        if not info["connected"]:
            raise TerminalDown("The terminal is not connected to its broker. Check its login and the network.")
        return info

    def select(self, wanted: str) -> str:
        """The broker's name for the symbol: the exact one, else the only one that matches."""
        name = wanted
        if self.attempt("symbol_info", wanted).value is None:
            names: list[str] = self.need("symbols_get")
            if not names:
                raise TerminalDown("The terminal lists no symbols yet. Check that it is logged in.")
            matches = [each for each in names if each.lower() == wanted.lower()]
            matches = matches or [each for each in names if wanted.lower() in each.lower()]
            if len(matches) != 1:
                candidates = ", ".join(matches[:12] or difflib.get_close_matches(wanted.upper(), names, n=6, cutoff=0))
                raise UserError(
                    f'The broker has no symbol "{wanted}". Set market.symbol to its name, such as: {candidates}.'
                )
            name = matches[0]
        self.need("symbol_select", name, True)
        return name


def _is_running(folder: str) -> bool:
    for process in psutil.process_iter():
        # Many processes may not be inspected, and under Wine 8 none may.
        with contextlib.suppress(psutil.Error, OSError):
            program = Path(process.exe())
            if program.parent == Path(folder) and program.name.lower().startswith("terminal"):
                return True
    return False
