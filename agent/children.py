"""Child processes that do not outlive the agent."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.process import BaseProcess
from typing import Any

SPAWN = multiprocessing.get_context("spawn")


def start_child(name: str, work: Callable[..., None], *arguments: Any) -> BaseProcess:
    child = SPAWN.Process(target=_run, args=(work, *arguments), name=name, daemon=True)
    child.start()
    return child


def end_child(child: BaseProcess) -> None:
    child.kill()
    child.join()
    child.close()


def _run(work: Callable[..., None], *arguments: Any) -> None:
    # Ctrl-C reaches the whole console; the parent ends its children itself.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    work(*arguments)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
