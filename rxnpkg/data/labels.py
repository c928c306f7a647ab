"""The label space of Ryou et al. 2020: bins for each role, and beyond it the whole condition sets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from rxnpkg import storage
from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.data.schema import QUANTITIES, ROLES
from rxnpkg.errors import RxnError

NONE, OTHER = "none", "other"  # each role's first and last bin
INCOMPLETE, UNKNOWN = -1, -2  # in place of a set's number

COVERAGE = 0.95
MAX_SETS = 20_000  # the commonest are kept


def _binned(column: str, unit: str, edges: Sequence[float]) -> pl.Expr:
    names = [f"below {edges[0]}", *(f"{low} to {high}" for low, high in pairwise(edges)), f"at least {edges[-1]}"]
    number = pl.sum_horizontal(pl.col(column) >= edge for edge in edges)
    name = number.replace_strict(range(len(names)), [f"{name} {unit}" for name in names])
    return pl.when(pl.col(column).is_not_null()).then(pl.concat_list(name))


# Roles that are read from a number or a flag.
_DERIVED = {
    "temperature": _binned("temperature_c", "°C", (-40, -5, 15, 35, 55, 75, 95, 115, 145)),
    "pressure": _binned("pressure_bar", "bar", (0.8, 1.5, 5, 20)),
    "gas": pl.when(pl.col("co_gas")).then(pl.lit(["CO"])).when(~pl.col("co_gas")).then(pl.lit([], pl.List(pl.String))),
}


@dataclass(frozen=True)
class Labels:
    bins: np.ndarray  # [rows, bins] which were used
    recorded: np.ndarray  # [rows, roles]
    sets: np.ndarray  # [rows] the set's number, or INCOMPLETE or UNKNOWN


@dataclass(frozen=True)
class LabelSpace:
    bins: dict[str, list[str]]  # by role, commonest first between NONE and OTHER
    families: dict[str, list[str]]  # by role, the families that have it
    frequencies: np.ndarray  # [bins] among the training rows that record the role
    set_roles: dict[str, list[str]]  # by family, the roles that make up a whole set
    sets: pl.DataFrame  # `family`, reagent lists by role, median quantities and `count`, commonest first

    @classmethod
    def fit(cls, rows: pl.DataFrame, chemistry: Chemistry) -> Self:
        """From training rows."""
        roles_of: dict[str, Sequence[str]] = {
            name: chemistry.families[name].roles for name in rows["family"].unique().sort()
        }
        families = {role: [f for f, roles in roles_of.items() if role in roles] for role in (*ROLES, *_DERIVED)}
        names = _names(rows, {role: having for role, having in families.items() if having})
        bins = {column.name: [NONE, *kept, OTHER] for column in names if (kept := _covering(column))}

        # A role that most of a family's rows leave out would leave few sets complete.
        recorded = rows.group_by("family").agg(pl.col(ROLES).is_not_null().mean()).rows_by_key("family", named=True)
        set_roles = {f: [r for r in ROLES if r in roles and recorded[f][0][r] >= 0.5] for f, roles in roles_of.items()}
        complete = _as_sets(rows, set_roles).filter(pl.col("key").is_not_null())
        if not bins or complete.is_empty():
            raise RxnError("These rows record too few conditions to learn from")
        if len(plain := complete.filter(~_has_stray(rows["additive"], chemistry).fill_null(False))):
            complete = plain
        sets = complete.group_by("key").agg(
            pl.col("family", *ROLES).first(), pl.col(QUANTITIES).median(), count=pl.len()
        )
        sets = sets.sort("count", "key", descending=[True, False]).head(MAX_SETS).drop("key")

        space = cls(bins, {role: families[role] for role in bins}, np.empty(0), set_roles, sets)
        labels = space.encode(rows)
        return replace(space, frequencies=labels.bins.sum(0) / labels.recorded.sum(0)[space.role_of_bin])

    @property
    def roles(self) -> list[str]:
        return list(self.bins)

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Where each role's bins lie among all bins."""
        ends = accumulate(map(len, self.bins.values()))
        return {role: slice(end - len(self.bins[role]), end) for role, end in zip(self.bins, ends, strict=True)}

    @cached_property
    def role_of_bin(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.bins)), [len(names) for names in self.bins.values()])

    @cached_property
    def set_bins(self) -> np.ndarray:
        """[sets, bins] which bins each set uses."""
        return self._bins_of(self.sets.select(role for role in self.bins if role in ROLES)).astype(np.float32)

    @cached_property
    def set_frequencies(self) -> np.ndarray:
        return (self.sets["count"] / self.sets["count"].sum()).to_numpy().astype(np.float32)

    def encode(self, rows: pl.DataFrame) -> Labels:
        names = _names(rows, self.families)
        known, key = _as_sets(self.sets, self.set_roles)["key"], pl.col("key")
        number = key.replace_strict(known, pl.int_range(len(known), eager=True), default=UNKNOWN)
        numbered = pl.when(key.is_null()).then(INCOMPLETE).otherwise(number)
        sets = _as_sets(rows, self.set_roles).select(numbered).to_series()
        return Labels(self._bins_of(names), names.select(pl.all().is_not_null()).to_numpy(), sets.to_numpy())

    def offered(self, families: pl.Series) -> np.ndarray:
        """[rows, sets] whether a set is of the row's family. A family that was not learnt is offered them all."""
        every = np.ones(len(self.sets), bool)
        return np.stack([self._of_family.get(name, every) for name in families])

    @cached_property
    def _of_family(self) -> dict[str, np.ndarray]:
        return {name: (self.sets["family"] == name).to_numpy() for name in self.set_roles}

    def _bins_of(self, names: pl.DataFrame) -> np.ndarray:
        used = np.zeros((len(names), len(self.role_of_bin)), bool)
        for column in names:
            span, named = self.spans[column.name], self.bins[column.name][1:-1]
            lengths = column.list.len()
            used[(lengths == 0).fill_null(False).to_numpy(), span.start] = True
            numbers = range(span.start + 1, span.stop - 1)
            each = column.filter(lengths > 0).explode().replace_strict(named, numbers, default=span.stop - 1)
            used[np.repeat(np.arange(len(names)), lengths.fill_null(0)), each.cast(pl.Int64).to_numpy()] = True
        return used

    def save(self, folder: Path) -> None:
        content = {"bins": self.bins, "families": self.families, "frequencies": self.frequencies.tolist()}
        content["set_roles"] = self.set_roles
        storage.write_json(folder / "labels.json", content)
        self.sets.write_parquet(folder / "sets.parquet")

    @classmethod
    def load(cls, folder: Path) -> Self:
        content = storage.read_json(folder / "labels.json")
        sets = pl.read_parquet(folder / "sets.parquet", glob=False)
        return cls(content["bins"], content["families"], np.array(content["frequencies"]), content["set_roles"], sets)


def _names(rows: pl.DataFrame, families: Mapping[str, Sequence[str]]) -> pl.DataFrame:
    """A list of names for each role: null where it is not recorded, or is no role of the row's family."""
    return rows.select(
        pl.when(pl.col("family").is_in(having)).then(_DERIVED.get(role, pl.col(role))).alias(role)
        for role, having in families.items()
    )


def _covering(column: pl.Series) -> list[str]:
    """The commonest names, until they cover `COVERAGE` of the role's occurrences."""
    counts = column.rename("name").explode().drop_nulls().value_counts()
    counts = counts.sort("count", "name", descending=[True, False])
    before = pl.col("count").cum_sum() - pl.col("count")
    # Large datasets have a tail of one-off additives, which would each get a bin that nothing can learn.
    least = min(10, len(column) // 2000)
    return counts.filter(before < COVERAGE * pl.col("count").sum(), pl.col("count") >= least)["name"].to_list()


def _has_stray(additives: pl.Series, chemistry: Chemistry) -> pl.Expr:
    """A rare additive that the dictionary lacks is usually a stray molecule of a patent, and no advice."""
    counts = additives.explode().drop_nulls().value_counts().filter(pl.col("count") < len(additives) / 200)
    strays = [name for name in counts[additives.name] if not chemistry.reagents.known(name)]
    return pl.col("additive").list.eval(pl.element().is_in(strays)).list.any()


def _as_sets(rows: pl.DataFrame, set_roles: Mapping[str, Sequence[str]]) -> pl.DataFrame:
    """Each row's set, null in the roles that are no part of one, and a `key` that is null if it is incomplete."""
    counts = {role: pl.col("family").is_in([f for f, roles in set_roles.items() if role in roles]) for role in ROLES}
    parts = [pl.when(counts[role]).then(pl.col(role).list.join("\x1f")).otherwise(pl.lit("")) for role in ROLES]
    key = pl.when(pl.any_horizontal(counts.values())).then(pl.concat_str("family", *parts, separator="\x1e"))
    return rows.select("family", *(pl.when(counts[role]).then(role) for role in ROLES), *QUANTITIES, key=key)
