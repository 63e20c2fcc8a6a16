"""Calls to the MetaTrader5 package, made in a child process.

The package never releases the GIL and its own timeout does not bound start-up, so only a process can be given up on.
"""

import importlib
import importlib.util
import sys
import time
from multiprocessing.process import BaseProcess
from typing import Any, Literal, NamedTuple, Protocol

from agent.children import SPAWN, end_child, start_child
from agent.errors import UserError

# All that Fractor asks of a terminal. None of these places an order or changes the account.
Call = Literal[
    "initialize", "terminal_info", "account_info", "symbols_get", "symbol_select", "symbol_info", "symbol_info_tick",
    "copy_rates_from_pos",
]  # fmt: skip


class TerminalDown(UserError):
    """The terminal cannot be read just now. Waiting may help."""


class Reply(NamedTuple):
    value: Any
    code: int
    message: str


class Link(Protocol):
    def call(self, name: Call, *arguments: object) -> Reply: ...

    def close(self) -> None: ...


def ask(package: Any, name: Call, *arguments: object) -> Reply:
    """The one error slot is read straight after the call. Records cannot be pickled, so they become dicts."""
    value = getattr(package, name)(*arguments)
    code, message = package.last_error()
    if name == "symbols_get" and value:
        value = [symbol.name for symbol in value]
    return Reply(value._asdict() if hasattr(value, "_asdict") else value, code, message)


class ChildLink:
    def __init__(self, timeout_seconds: float) -> None:
        if importlib.util.find_spec("MetaTrader5") is None:
            fix = "Run `pip install MetaTrader5` with a 64-bit Python from 3.11 to 3.14"
            if sys.platform != "win32":
                fix = "It exists for Windows only: run Fractor there, beside the terminal"
            raise UserError(f"No terminal can be reached without the MetaTrader5 package. {fix}, or give a bars file.")
        self._timeout_seconds = timeout_seconds
        self._child: BaseProcess | None = None

    def call(self, name: Call, *arguments: object) -> Reply:
        if self._child is None:
            self._pipe, far_end = SPAWN.Pipe()
            self._child = start_child("fractor-terminal", _serve, far_end)
            far_end.close()
        deadline = time.monotonic() + self._timeout_seconds
        try:
            self._pipe.send((name, *arguments))
            # Short waits, since Ctrl-C does not interrupt one on Windows.
            while not self._pipe.poll(0.2):
                if time.monotonic() > deadline:
                    raise TimeoutError
            reply: Reply | ImportError = self._pipe.recv()
        except (OSError, EOFError) as error:
            self.close()
            cause = "did not answer in time" if isinstance(error, TimeoutError) else "broke off"
            raise TerminalDown(f"The terminal {cause} during {name}. Check that it is running.") from None
        if isinstance(reply, ImportError):
            raise UserError(f"The MetaTrader5 package does not load: {reply}. Run `pip install --upgrade MetaTrader5`.")
        return reply

    def close(self) -> None:
        """Ending the process drops its link to the terminal, even in the middle of a call."""
        if self._child:
            end_child(self._child)
            self._pipe.close()
            self._child = None


def _serve(pipe: Any) -> None:
    while True:
        try:
            request = pipe.recv()
        except EOFError:
            return
        try:
            pipe.send(ask(importlib.import_module("MetaTrader5"), *request))
        except ImportError as error:
            pipe.send(ImportError(str(error)))
