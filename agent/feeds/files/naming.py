"""The symbol that a file's name or title speaks of."""

import re

from agent.market import TIMEFRAMES
from agent.paper.instrument import CURRENCIES

_CODES = "|".join(sorted(CURRENCIES))
_PAIR = re.compile(rf"({_CODES}|XAU|XAG|BTC|ETH)[-_ /]?({_CODES})")
_BEFORE_TIMEFRAME = re.compile(rf"([^_ ,]+)[-_ ,]+({'|'.join(TIMEFRAMES)}|Daily|Weekly|Monthly)(?![A-Za-z0-9])")


def symbol_in(text: str) -> str | None:
    if pair := _PAIR.search(text.upper()):
        return pair[1] + pair[2]
    found = _BEFORE_TIMEFRAME.match(text)
    return found[1] if found and not found[1].islower() else None
