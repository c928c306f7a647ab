"""Raw rows to dataset rows. Preparing and predicting both come through here."""

import json
from collections.abc import Sequence
from typing import Any

import polars as pl

from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.chem.roles import Stated
from rxnpkg.data import schema
from rxnpkg.errors import RowError

_NOTES: dict[str, pl.DataType] = {
    "error": pl.String(),
    "unknown_reagents": pl.List(pl.String()),
    "alternatives": pl.List(pl.String()),
}
_OUTPUT = schema.DATASET | _NOTES
# Recorded columns that the reagents can fill, where the input leaves them empty.
_FILLED = ("co_gas", *(name for name in schema.QUANTITIES if name.endswith("_equiv")))
_WORKED_OUT = {
    name: dtype for name, dtype in _OUTPUT.items() if name in _FILLED or (name != "id" and name not in schema.RECORDED)
}


def curate(raw: pl.DataFrame, chemistry: Chemistry, families: Sequence[str] = ()) -> pl.DataFrame:
    """The same rows in the same order: `schema.DATASET`'s columns, three of notes, then `raw`'s own.

    The notes are `error`, `unknown_reagents` and `alternatives` (other products, where the product was
    proposed). A row with an error keeps its reaction as written. With `families`, other rows are errors.
    """
    wanted = tuple(dict.fromkeys(chemistry.family(name).name for name in families))
    columns = [raw[name].to_list() for name in ("reaction", "family", "error")]
    rows = []
    for text, hint, error, stated in zip(*columns, _stated(raw["reagents"]), strict=True):
        try:
            if error is not None:
                raise RowError(error)
            rows.append(_row(chemistry, text, wanted, hint, stated))
        except RowError as problem:
            rows.append({"reaction": text, "error": str(problem), "unknown_reagents": (), "alternatives": ()})

    # Polars reads nested lists from JSON many times faster than from Python objects.
    found = pl.read_json(json.dumps(rows).encode(), schema=_WORKED_OUT)
    filled = {name: raw[name].cast(_OUTPUT[name]).fill_null(found[name]) for name in _FILLED}
    result = {name: raw[name].cast(_OUTPUT[name]) for name in _OUTPUT if name not in _WORKED_OUT}
    result |= found.to_dict() | filled
    own = [name for name in raw.columns if name not in schema.RAW and name not in _OUTPUT]
    return pl.DataFrame([*(result[name] for name in _OUTPUT), *(raw[name] for name in own)])


def _stated(reagents: pl.Series) -> list[tuple[Stated, ...]]:
    return [tuple(Stated(**item) for item in items if item) if items else () for items in reagents.to_list()]


def _row(
    chemistry: Chemistry, text: str | None, wanted: Sequence[str], hint: str | None, stated: tuple[Stated, ...]
) -> dict[str, Any]:
    reading = chemistry.read(text, wanted, hint, stated)
    conditions = chemistry.conditions(reading.match.family, reading.agents, stated)
    row = {
        "reaction": reading.reaction,
        **reading.match._asdict(),
        **conditions.roles,
        "co_gas": conditions.co_gas,
        "unknown_reagents": conditions.unknown,
        "alternatives": reading.alternatives,
    }
    for role, total in conditions.equivalents.items():
        if role != "solvent":
            row[f"{role}_equiv"] = total
    return row
