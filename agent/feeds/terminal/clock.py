"""The broker's wall clock. The terminal does not tell it, so it is measured on ticks as they arrive."""

import time
from collections.abc import Callable


class BrokerClock:
    def __init__(
        self,
        offset: float | None = None,
        pc_time: Callable[[], float] = time.time,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self.offset = offset  # None until one is measured; UTC stands in meanwhile
        self.pc_time, self.sleep = pc_time, sleep
        self._last_tick: tuple[int, float] | None = None  # its time in milliseconds, and when it was read

    def now(self) -> float:
        return self.pc_time() + (self.offset or 0)

    def observe(self, tick_milliseconds: int, freshness_seconds: float) -> None:
        """A tick's age is known only when it was not there a moment ago: a shut market repeats its last one."""
        read_at = self.pc_time()
        if (
            self._last_tick
            and tick_milliseconds != self._last_tick[0]
            and read_at - self._last_tick[1] <= freshness_seconds
        ):
            self.offset = tick_milliseconds / 1000 - read_at
        self._last_tick = tick_milliseconds, read_at

    def forget_ticks(self) -> None:
        """After a break in the link, a changed tick may be an old one."""
        self._last_tick = None
