"""Cron text as an APScheduler trigger that is read on the broker's clock.

Live and replay both ask the trigger for its fire times. A scheduler thread would keep the PC's time instead, and
would need its own handling of missed runs and of a broker's clock that jumps.
"""

import re
from datetime import UTC

from apscheduler.triggers.combining import OrTrigger
from apscheduler.triggers.cron import CronTrigger

from agent.times import DAY, FOREVER, as_datetime

_WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_SHORTHANDS = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}


class Schedule:
    def __init__(self, text: str) -> None:
        """Raises ValueError for text that is neither "off" nor five cron fields."""
        text = text.strip().lower()
        self._trigger = None if text == "off" else _trigger(_SHORTHANDS.get(text, text))
        if self._trigger and self.next_after(0) == FOREVER:
            raise ValueError(f'"{text}" names a day that never comes')

    def next_after(self, time: float) -> int:
        fire = self._trigger and self._trigger.get_next_fire_time(None, as_datetime(int(time) + 1))
        return int(fire.timestamp()) if fire else FOREVER

    def longest_wait(self) -> int:
        """Seconds from a month's middle to the next fire, at worst; 0 when off."""
        starts = range(15 * DAY, 365 * DAY, 30 * DAY) if self._trigger else ()
        return max((self.next_after(start) - start for start in starts), default=0)

    def latest(self, first: int, now: float) -> int:
        """Of the fire times from `first` (itself one) up to `now`, the last: what was missed runs once."""
        step = 60
        while now - step > first and self.next_after(now - step) > now:
            step *= 2
        fire = max(first, self.next_after(now - step))
        while (following := self.next_after(fire)) <= now:
            fire = following
        return fire


def _trigger(text: str) -> OrTrigger:
    fields = text.split()
    if len(fields) != 5:
        raise ValueError(f'"{text}" is not cron text: give minute, hour, day, month and weekday, as in "0 6 * * sat"')
    minute, hour, day, month, weekday = fields
    days = [{"day": day, "day_of_week": _weekday_names(weekday)}]
    # When both are restricted, cron fires on either, and APScheduler on both together.
    if not day.startswith("*") and not weekday.startswith("*"):
        days = [{name: value} for name, value in days[0].items()]
    return OrTrigger(
        [CronTrigger(minute=minute, hour=hour, month=month, second=0, timezone=UTC, **each) for each in days]
    )


def _weekday_names(field: str) -> str:
    """Cron counts from Sunday (0 or 7) and APScheduler from Monday, so numbers are spelt out."""
    names: list[str] = []
    for part in field.split(","):
        numbered = re.sub("|".join(_WEEKDAYS), lambda name: str(_WEEKDAYS.index(name[0])), part).replace("*", "0-6")
        found = re.fullmatch(r"([0-7])(?:-([0-7]))?(?:/([1-7]))?", numbered)
        if not found:
            raise ValueError(f'"{part}" is not a weekday: use 0 to 7 (both Sunday) or sun, mon, ... sat')
        first, last = int(found[1]), int(found[2] or (7 if found[3] else found[1]))
        names += [_WEEKDAYS[day % 7] for day in range(first, last + (8 if last < first else 1), int(found[3] or 1))]
    return ",".join(names)
