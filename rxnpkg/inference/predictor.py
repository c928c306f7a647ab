"""Answers in this process, with no cluster."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import polars as pl
from upath import UPath

from rxnpkg.data.readers.rows import from_records, read_rows
from rxnpkg.data.readers.source import FORMATS, split_sheet
from rxnpkg.inference import answers, plates
from rxnpkg.inference.answers import Answer
from rxnpkg.inference.constraints import Ask
from rxnpkg.inference.jobs import Plan, T, advance, perform
from rxnpkg.inference.lineup import Lineup
from rxnpkg.inference.registry import Place

_CHUNK = 1000  # rows whose features are held at once


class Predictor:
    """In every method, `stock` limits recommendations to those reagents, and `exclude` rules some out."""

    def __init__(self, lineup: Lineup) -> None:
        self.lineup = lineup

    @property
    def models(self) -> list[str]:
        return [model.label for model in self.lineup.bundles]

    def predict(self, reactions: Any, top: int = 5, stock: Iterable[str] = (), exclude: Iterable[str] = ()) -> Any:
        """An answer for a reaction, or a list of them for a list, a polars, pandas or Arrow table, or a file.

        A reaction is its SMILES, or a mapping with `reaction` and any of `id`, roles and quantities.
        """
        ask = Ask.of(self.lineup, top, stock, exclude)
        if names_a_file(reactions):
            return [answer for raw in read_rows(reactions) for answer in self.answers(raw, ask)]
        if isinstance(reactions, str | Mapping):
            return next(self.answers(from_records([reactions]), ask))
        return list(self.answers(from_records(_items(reactions)), ask))

    def plate(
        self, reaction: str, wells: int = 24, stock: Iterable[str] = (), exclude: Iterable[str] = ()
    ) -> plates.Plate:
        return self._carry_out(plates.plate(self.lineup, reaction, Ask.of(self.lineup, wells, stock, exclude)))

    def explain(self, reaction: str) -> Answer:
        """`reactants` and `products`, each with its `smiles` and a weight from 0 to 1 for each atom."""
        return self._carry_out(answers.explanation(self.lineup, reaction))

    def answers(self, raw: pl.DataFrame, ask: Ask) -> Iterator[Answer]:
        for chunk in raw.iter_slices(_CHUNK):
            yield from self._carry_out(answers.answers(self.lineup, chunk, ask))

    def _carry_out(self, plan: Plan[T]) -> T:
        jobs, outcome = advance(plan, None)
        while jobs is not None:
            jobs, outcome = advance(plan, [perform(job, self.lineup.bundles[job.model]) for job in jobs])
        return outcome


def load(*models: Place) -> Predictor:
    """A predictor over bundles' paths, s3:// URLs, NAME or NAME@VERSION, or else the promoted models."""
    return Predictor(Lineup.of(models))


def names_a_file(source: Any) -> bool:
    """No SMILES ends as a known format does, so a misspelt path is reported as a missing file."""
    if isinstance(source, str):
        name = str(split_sheet(source)[0]).lower().removesuffix(".gz")
        return name.endswith(tuple(FORMATS))
    return isinstance(source, os.PathLike | UPath)


def _items(reactions: Any) -> list[Any]:
    if not hasattr(reactions, "columns"):
        return list(reactions)
    if hasattr(reactions, "to_dicts"):
        return reactions.to_dicts()
    if hasattr(reactions, "to_pylist"):
        return reactions.to_pylist()
    cells = reactions.map(lambda cell: cell.tolist() if hasattr(cell, "tolist") else cell)
    return cells.astype(object).where(cells.notna(), None).to_dict("records")
