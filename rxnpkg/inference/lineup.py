"""The models that answer together, and which of them answers which family."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl
from upath import UPath

from rxnpkg import storage
from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.data.schema import QUANTITIES, ROLES
from rxnpkg.errors import RxnError
from rxnpkg.inference.bundle import ROWS, Bundle
from rxnpkg.inference.registry import Place, Registry, check_answers


@dataclass(frozen=True)
class Model:
    """A bundle's identity, small enough to send to the process that holds the model itself."""

    label: str
    place: str
    task: str
    key: str  # changes if the bundle is replaced

    @classmethod
    def at(cls, label: str, place: UPath) -> tuple["Model", Bundle]:
        bundle = Bundle.open(place)
        check_answers(label, bundle)
        return cls(label, str(place), bundle.task, storage.digest(bundle.manifest)), bundle

    def open(self) -> Bundle:
        bundle = Bundle.open(self.place)
        if storage.digest(bundle.manifest) != self.key:
            raise RxnError(f"{self.label} was replaced while it was in use")
        return bundle


def promoted_names(registry: Registry) -> list[str]:
    """The newest first, since the first of equals answers."""
    added = {n: registry.record(n, v)["added"] for n in registry.names() if (v := registry.promoted(n))}
    if not added:
        raise RxnError(f"No model is promoted in {registry.root}: name one, or run `rxn tune` or `rxn models promote`")
    return sorted(added, key=added.__getitem__, reverse=True)


class Lineup:
    """Reads only manifests and rows, so it costs little to hold where the models are not loaded."""

    def __init__(self, bundles: Iterable[tuple[Model, Bundle]]) -> None:
        self.bundles = dict(bundles)
        self._routes: dict[tuple[str, str], Model] = {}
        for model, bundle in sorted(self.bundles.items(), key=lambda item: len(item[1].families)):
            for family in bundle.families:
                self._routes.setdefault((model.task, family), model)

    @classmethod
    def of(cls, references: Sequence[Place] = (), registry: Registry | None = None) -> "Lineup":
        registry = registry or Registry()
        return cls(Model.at(*registry.locate(each)) for each in references or promoted_names(registry))

    def route(self, task: str, family: str) -> Model | None:
        """Of the models that cover a family, the one that covers the fewest others."""
        return self._routes.get((task, family))

    @cached_property
    def families(self) -> list[str]:
        return sorted({family for _, family in self._routes})

    @cached_property
    def chemistry(self) -> Chemistry:
        return Chemistry.load(additions=[bundle.manifest["chemistry"] for bundle in self.bundles.values()])

    @cached_property
    def reagents(self) -> set[str]:
        """Every reagent in the models' data."""
        return {name for role in ROLES for name in self._conditions[role].explode().drop_nulls().unique()}

    @cached_property
    def columns(self) -> list[str]:
        """The roles and quantities that the models' data says anything about."""
        roles = [role for role in ROLES if self._conditions[role].list.len().sum()]
        return roles + [name for name in QUANTITIES if self._conditions[name].is_not_null().any()]

    @cached_property
    def _conditions(self) -> pl.DataFrame:
        files = [bundle.folder / ROWS for bundle in self.bundles.values()]
        return pl.concat([pl.read_parquet(f, columns=[*ROLES, *QUANTITIES], glob=False) for f in files])
