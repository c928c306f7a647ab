"""What a caller asks for besides the reactions: how many sets of conditions, and with which reagents."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rxnpkg import storage
from rxnpkg.data.labels import OTHER
from rxnpkg.data.readers.table import open_text
from rxnpkg.data.schema import ROLES
from rxnpkg.errors import RxnError
from rxnpkg.inference.lineup import Lineup


@dataclass(frozen=True)
class Ask:
    top: int = 5
    stock: frozenset[str] = frozenset()  # empty: anything is in stock
    exclude: frozenset[str] = frozenset()
    brief: bool = False  # only what a table shows: no `roles`, and one precedent

    @classmethod
    def of(cls, lineup: Lineup, top: int = 5, stock: Iterable[str] = (), exclude: Iterable[str] = ()) -> "Ask":
        """Takes any spelling of a reagent. One to exclude must be known, or a typo would exclude nothing."""
        if top < 1:
            raise RxnError("Ask for at least one set of conditions")
        stocked, excluded = _names(lineup, stock), _names(lineup, exclude)
        for name in sorted(excluded):
            if name not in lineup.reagents and not lineup.chemistry.reagents.smiles(name):
                like = difflib.get_close_matches(name, lineup.reagents, 1, 0.5)
                hint = f": did you mean {like[0]}?" if like else ""
                raise RxnError(f"Cannot exclude {name!r}, which is not a known reagent{hint}")
        return cls(top, stocked | {"water"} if stocked else stocked, excluded)

    @property
    def constrained(self) -> bool:
        return bool(self.stock or self.exclude)

    def permits(self, name: str) -> bool:
        # `other` stands for rare reagents, which may be the very ones ruled out.
        if name in self.exclude or (name == OTHER and self.constrained):
            return False
        return not self.stock or name in self.stock

    def allows(self, conditions: Mapping[str, Any]) -> bool:
        return all(self.permits(name) for role in ROLES for name in conditions.get(role) or ())


def _names(lineup: Lineup, texts: Iterable[str]) -> frozenset[str]:
    listed = [texts] if isinstance(texts, str) else texts
    return frozenset(lineup.chemistry.reagents.name(text) for text in listed if text.strip())


def with_files_read(items: Sequence[str]) -> list[str]:
    """The command line's lists, in which a .txt file stands for its lines."""
    names = []
    for item in items:
        if not item.lower().endswith(".txt"):
            names += item.split(";")
            continue
        try:
            with open_text(storage.location(item)) as text:
                lines = [line.strip() for line in text if line.strip()]
        except (OSError, UnicodeError) as error:
            raise RxnError(f"Cannot read {item}: {error}") from None
        if not lines:
            raise RxnError(f"{item} lists no reagents")
        names += lines
    return names
