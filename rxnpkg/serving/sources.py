"""Which bundles a service should be answering with, as the registry stands now."""

from dataclasses import dataclass

from rxnpkg.inference.bundle import Bundle
from rxnpkg.inference.lineup import Model, promoted_names
from rxnpkg.inference.registry import Registry, check_servable, is_name


@dataclass(frozen=True)
class Sources:
    """Means the same in every process, whatever its folder and environment."""

    references: tuple[str, ...]  # none: every promoted model
    root: str

    @classmethod
    def of(cls, references: list[str], registry: Registry) -> "Sources":
        """Raises `RxnError` if one of them cannot be served."""
        fixed = []
        for reference in references:
            label, place = registry.locate(reference)
            registered = registry.root in place.parents and label.startswith(reference)
            fixed.append(reference if registered else str(place))
        sources = cls(tuple(fixed), str(registry.root))
        for choices in sources.choices().values():
            sources.open(choices[0])
        return sources

    def choices(self) -> dict[str, list[str]]:
        """For each reference, what it stands for, then the earlier promotions to fall back on."""
        registry = Registry(self.root)
        return {
            each: [f"{each}@{version}" for version in (registry.history(each) if is_name(each) else ())] or [each]
            for each in self.references or promoted_names(registry)
        }

    def open(self, choice: str) -> tuple[Model, Bundle]:
        model, bundle = Model.at(*Registry(self.root).locate(choice))
        check_servable(model.label, bundle)
        return model, bundle
