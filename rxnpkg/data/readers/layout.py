"""Turns cells into `schema.RAW` values, given what each column means."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import polars as pl
import pyarrow as pa

from rxnpkg.data import values
from rxnpkg.data.columns import REAGENT_KINDS, SCALES, Meaning
from rxnpkg.data.schema import RAW, ROLES

Cells = Mapping[str, Sequence[str | None]]

_ARROW = pl.DataFrame(schema=RAW).to_arrow(compat_level=pl.CompatLevel.oldest()).schema
# Curation moves what the dictionary knows to be no metal out of that role.
_ROLES = {role: role for role in ROLES} | {"catalyst": "metal"}
_PARSERS: dict[str, Callable[[str], Any]] = {
    "id": values.text,
    "family": lambda cell: values.text(cell.lower()),
    "source": values.text,
    "yield_basis": values.yield_basis,
    "year": values.year,
    "co_gas": values.flag,
}


def frame(raw: Mapping[str, Sequence[Any]]) -> pl.DataFrame:
    # Arrow builds nested columns from Python objects many times faster than polars does.
    return pl.DataFrame(pa.Table.from_pydict(dict(raw), _ARROW))


@dataclass
class Layout:
    meanings: dict[str, Meaning]
    # What brings each column of yields to percent. Columns that are not here are not read.
    yield_factors: dict[str, float] = field(default_factory=dict)
    # The cells of each column that were not understood, with how often each came.
    unread: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    def headers(self, kind: str) -> list[str]:
        found = [header for header, meaning in self.meanings.items() if meaning.kind == kind]
        return sorted(found, key=lambda header: self.meanings[header].rank)

    def convert(self, cells: Cells, count: int) -> dict[str, list[Any]]:
        raw: dict[str, list[Any]] = {name: [None] * count for name in RAW}
        # Where several columns give one value, the first that says anything wins.
        for header, meaning in sorted(self.meanings.items(), key=lambda item: item[1].rank):
            if parse := self._parser(header, meaning):
                parsed = self._parse(header, cells[header], parse)
                raw[meaning.kind] = [b if a is None else a for a, b in zip(raw[meaning.kind], parsed, strict=True)]
        raw["reaction"] = self._reactions(cells, count)
        raw["error"] = [None if reaction else "the reaction is empty" for reaction in raw["reaction"]]
        raw["reagents"] = self._reagents(cells, count)
        return raw

    def structures(self, cells: Cells, kind: str, count: int) -> list[str]:
        """The molecules in all columns of reactants, or of products, as one SMILES for each row."""
        columns = [cells[header] for header in self.headers(kind)]
        if not columns:
            return [""] * count
        return [".".join(m for cell in row if cell for m in _molecules(cell)) for row in zip(*columns, strict=True)]

    def _parser(self, header: str, meaning: Meaning) -> Callable[[str], Any] | None:
        if meaning.kind in SCALES:
            return partial(values.quantity, scale=SCALES[meaning.kind], unit=meaning.unit)
        if header in self.yield_factors:
            return partial(_percent, factor=self.yield_factors[header])
        return _PARSERS.get(meaning.kind)

    def _parse(self, header: str, cells: Iterable[str | None], parse: Callable[[str], Any]) -> list[Any]:
        parsed: dict[str | None, Any] = {}
        for cell, times in Counter(cells).items():
            try:
                parsed[cell] = None if cell is None else parse(cell)
            except ValueError:
                parsed[cell] = None
                self.unread[header][str(cell)[:40]] += times
        return [parsed[cell] for cell in cells]

    def _reactions(self, cells: Cells, count: int) -> list[str | None]:
        if whole := [cells[header] for header in self.headers("reaction")]:
            texts = [
                next(filter(None, (cell and cell.strip() for cell in row)), "") for row in zip(*whole, strict=True)
            ]
        else:
            texts = self.structures(cells, "reactant", count)
        products = self.structures(cells, "product", count)
        return [
            f"{text}>>{product}" if text and product and ">" not in text.replace("->", "") else text or None
            for text, product in zip(texts, products, strict=True)
        ]

    def _reagents(self, cells: Cells, count: int) -> list[list[dict[str, Any]]]:
        groups: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        for header, meaning in self.meanings.items():
            if meaning.kind in REAGENT_KINDS:
                parts = groups[meaning.kind, meaning.group]
                # Headers that differ only in case or spacing are separate reagents.
                (groups[meaning.kind, header] if meaning.part in parts else parts)[meaning.part] = header
        rows: list[list[dict[str, Any]]] = [[] for _ in range(count)]
        nothing = [None] * count
        for (kind, _), parts in groups.items():
            names = cells.get(parts.get("name") or parts.get("", ""), nothing)
            structures = cells[parts["smiles"]] if "smiles" in parts else nothing
            amounts: list[Any] = nothing
            if amount := parts.get("equivalents"):
                parse = partial(values.quantity, scale=values.EQUIVALENTS, unit=self.meanings[amount].unit)
                amounts = self._parse(amount, cells[amount], parse)
            keys = list(zip(names, structures, amounts, strict=True))
            stated = {key: _stated(_ROLES.get(kind), *key) for key in set(keys)}
            for row, key in zip(rows, keys, strict=True):
                row += stated[key]
        return rows


def _molecules(cell: str) -> list[str]:
    """A cell's structures, without CXSMILES blocks, whose atom numbers would not survive joining them."""
    found = map(values.text, re.sub(r"\s\|[^|]*\|", "", cell).split(";"))
    return [item for item in found if item and item.lower() not in ("none", "-")]


def _percent(cell: str, factor: float) -> float | None:
    number, is_percent = values.stated_yield(cell)
    if number is None:
        return None
    percent = round(number * (1 if is_percent else factor), 6)
    if not 0 <= percent <= 100:
        raise ValueError(cell)
    return percent + 0.0  # not -0.0


def _stated(role: str | None, name: str | None, smiles: str | None, amount: float | None) -> list[dict[str, Any]]:
    names = values.reagents(name or "")
    structures = _molecules(smiles or "")
    if not names and not structures:
        names = values.reagents(smiles or "")
    pairs: Iterable[tuple[tuple[str | None, float | None], str | None]]
    if len(names) == len(structures):
        pairs = zip(names, structures, strict=True)
    elif structures:
        pairs = [((None, None), structure) for structure in structures]
    else:
        pairs = [(named, None) for named in names]
    # A column's amount is for its whole cell, so it counts once.
    return [
        {"name": name, "smiles": smiles, "role": role, "equivalents": own or (None if position else amount)}
        for position, ((name, own), smiles) in enumerate(pairs)
    ]
