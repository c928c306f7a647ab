"""Cells as chemists type them: `55 %`, `55,0`, `rt`, `80-90 °C`, `30 min`, `K2CO3 (2 equiv)`.

Each parser gives `None` for a cell that says nothing, and raises `ValueError` for one it cannot read.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from rxnpkg.data.schema import YIELD_BASES

_NOTHING = {"", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "-", "--", "–", "—", "?"}
_NUMBER = r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?"
_MEASURE = re.compile(rf"(?:[<>~≈≤≥]=?|ca\.?|approx\.?)?\s*({_NUMBER})\s*(?:(?:±|\+/-)\s*{_NUMBER})?\s*(\D*)")
_RANGE = re.compile(r"(?<=[^-\s(])(?<!\de)\s*(?:->|→|-|–|—|\bto\b|\bthen\b)\s*")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")

ROOM_TEMPERATURE = 20.0


class Scale(NamedTuple):
    """A kind of quantity. Each unit is a factor and an offset to the dataset's unit."""

    units: dict[str, tuple[float, float]]
    low: float
    high: float
    words: dict[str, float]
    # Joins the values of a reaction's stages, as in `0; 80`.
    stages: Callable[[list[float]], float] | None = None


def _units(factors: dict[str, float]) -> dict[str, tuple[float, float]]:
    return {name: (factor, 0.0) for names, factor in factors.items() for name in names.split()}


TEMPERATURE = Scale(
    _units({"c celsius centigrade": 1})
    | dict.fromkeys(["k", "kelvin"], (1, -273.15))
    | dict.fromkeys(["f", "fahrenheit"], (5 / 9, -160 / 9)),
    -273.15,
    1000,
    dict.fromkeys(["rt", "room", "roomtemp", "roomtemperature", "ambient", "ambienttemperature"], ROOM_TEMPERATURE),
    max,
)
TIME = Scale(
    _units({"h hr hrs hour hours": 1, "min mins minute minutes": 1 / 60, "d day days": 24})
    | _units({"s sec secs second seconds": 1 / 3600}),
    0,
    1e5,
    dict.fromkeys(["overnight", "on"], 16),
    sum,
)
PRESSURE = Scale(
    _units({"bar": 1, "mbar": 1e-3, "atm": 1.01325, "torr mmhg": 1.01325 / 760, "psi": 0.0689476})
    | _units({"pa": 1e-5, "kpa": 1e-2, "mpa": 10}),
    0,
    1e5,
    dict.fromkeys(["ambient", "atmospheric", "balloon"], 1.01325),
    max,
)
CONCENTRATION = Scale(_units({"m moll molar": 1, "mm mmoll": 1e-3}), 0, 100, {})
EQUIVALENTS = Scale(_units({"eq equiv equivs equivalent equivalents": 1, "mol% %": 0.01}), 0, 1e5, {})
PERCENT = Scale(_units({"% percent pct": 1}), -1e9, 1e9, {"quant": 100, "quantitative": 100})


def unit_name(text: str) -> str:
    """`°C`, `deg. C` and `degrees c` are all `c`."""
    text = text.lower().replace("℃", "c").replace("percent", "%").replace("pct", "%")
    return re.sub(r"^deg(?:rees?)?|^o(?=[cf]$)", "", re.sub(r"[^a-z%]", "", text))


def quantity(cell: str, scale: Scale, unit: str = "") -> float | None:
    """The cell in the dataset's unit. A unit in the cell wins over the column's `unit`."""
    text = cell.strip().lower().replace("−", "-")
    if text in _NOTHING:
        return None
    stages = [_stage(part.strip(), scale, unit) for part in text.split(";")]
    if len(stages) > 1 and not scale.stages:
        raise ValueError(cell)
    value = round(scale.stages(stages) if scale.stages else stages[0], 6)
    if not scale.low <= value <= scale.high:
        raise ValueError(cell)
    return value


def _stage(text: str, scale: Scale, unit: str) -> float:
    if len(ends := _RANGE.split(text, maxsplit=1)) == 1:
        return _single(text, scale, unit)
    if last_measure := _MEASURE.fullmatch(ends[1]):
        unit = unit_name(last_measure[2]) or unit
    first, last = (_single(end, scale, unit) for end in ends)
    # `0 to rt` is a reaction left to warm, not an uncertain temperature.
    return last if scale is TEMPERATURE and abs(last - first) >= 20 else (first + last) / 2


def _single(text: str, scale: Scale, unit: str) -> float:
    if not (measure := _MEASURE.fullmatch(text)):
        if (word := re.sub(r"[\W_]", "", text)) not in scale.words:
            raise ValueError(text)
        return scale.words[word]
    unit = unit_name(measure[2]) or unit
    # Only times and pressures run to thousands, where a comma could mean either thing.
    if (unit and unit not in scale.units) or (scale in (TIME, PRESSURE) and _THOUSANDS.fullmatch(measure[1])):
        raise ValueError(text)
    factor, offset = scale.units[unit] if unit else (1, 0)
    return float(measure[1].replace(",", ".")) * factor + offset


@lru_cache(maxsize=4096)
def stated_yield(cell: str) -> tuple[float | None, bool]:
    """The number, and whether the cell itself says that it is percent."""
    return quantity(cell, PERCENT), bool(re.search("%|percent|quant", cell.lower()))


def yield_basis(cell: str) -> str | None:
    text = cell.strip().lower()
    if text in _NOTHING:
        return None
    if text in YIELD_BASES:
        return text
    if "isol" in text:
        return "isolated"
    return "area percent" if re.search(r"area|lcap|(?<![a-z])([hu]plc|[lg]c(ms)?|uv)(?![a-z])", text) else "unknown"


def year(cell: str) -> int | None:
    """A year, alone or in a date."""
    if found := re.search(r"(?<!\d)((?:1[89]|2[01])\d\d)(?:[01]\d[0-3]\d)?(?!\d)", cell):
        return int(found[1])
    if cell.strip().lower() in _NOTHING:
        return None
    raise ValueError(cell)


def flag(cell: str) -> bool | None:
    text = cell.strip().lower()
    if text in ("true", "yes", "y", "1", "1.0"):
        return True
    if text in ("false", "no", "n", "0", "0.0"):
        return False
    if text in _NOTHING:
        return None
    raise ValueError(cell)


def text(cell: str) -> str | None:
    """Case matters here: `NA` is a missing value, and `Na` is sodium."""
    stripped = cell.strip()
    return None if stripped in ("", "NA", "N/A", "n/a", "n.a.", "#N/A", "nan", "NaN", "null", "NULL") else stripped


_AMOUNT = re.compile(rf"(.+?)\s*\(\s*({_NUMBER}\s*(?:eq\w*\.?|mol\s*-?%))\s*\)", re.IGNORECASE)


def reagents(cell: str) -> list[tuple[str, float | None]]:
    """The `; ` list of a cell: each reagent, with its equivalents if they follow it in brackets."""
    found: list[tuple[str, float | None]] = []
    for item in filter(None, map(text, cell.split(";"))):
        if amount := _AMOUNT.fullmatch(item):
            found.append((amount[1], quantity(amount[2], EQUIVALENTS)))
        else:
            found.append(("none" if item in ("-", "--", "–", "—") else item, None))
    return found
