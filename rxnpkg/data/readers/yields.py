"""Whether a column of yields runs to 100 or to 1, decided from all of its cells."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from rxnpkg.data import values
from rxnpkg.errors import RxnError

# Fractions pass 1 a little, as percent yields pass 100.
_LARGEST_FRACTION = 1.5


class UnitInDoubt(RxnError):
    """The yields could be fractions or percent."""


def factor(header: str, batches: Iterable[Iterable[str | None]]) -> float:
    """100 for fractions, 1 for percent."""
    seen: Counter[str] = Counter()
    for cells in batches:
        for cell, times in Counter(cells).items():
            with suppress(ValueError):
                number, marked = values.stated_yield(cell or "")
                if number and number > 0:
                    seen["marked" if marked else _size(number)] += times
    says_percent = bool(re.search("%|percent|pct|lcap", header.lower()))
    small = seen["below 1"] + seen["one"] + seen["just above 1"]
    if seen["large"]:
        if says_percent or seen["below 1"] < 3 * seen["large"]:
            return 1
        doubt = "most lie within 0-1, and a few far above"
    elif not seen["below 1"] + seen["one"]:
        return 1
    elif says_percent:
        doubt = f"all {small:,} lie near 0-1, though the header says percent"
    elif seen["marked"]:
        doubt = "some are marked as percent, and the others lie within 0-1"
    elif seen["just above 1"]:
        doubt = "they lie within 0-1 or just above"
    elif not seen["below 1"]:
        doubt = "all are 0 or 1"
    else:
        return 100
    raise UnitInDoubt(
        f"are the yields in {header!r} fractions or percent? {doubt.capitalize()}. "
        "Pass --yield-unit fraction or --yield-unit percent"
    )


def _size(number: float) -> str:
    if number <= 1:
        return "below 1" if number < 1 else "one"
    return "just above 1" if number <= _LARGEST_FRACTION else "large"
