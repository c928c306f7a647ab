"""The activated acid of an amide coupling, from the templates in `intermediates.yaml`."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import yaml
from rdkit import Chem
from rdkit.Chem import rdChemReactions


@cache
def templates() -> dict[str, Any]:
    return yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())


@lru_cache(maxsize=4096)
def leaving_group(reagents: tuple[str, ...]) -> str | None:
    """What these reagents put in the place of an acid's OH, if one of them is a known activator."""
    for activator in templates()["activators"]:
        if any(name in reagents for name in activator["names"]):
            traps = (templates()["additives"][name] for name in activator.get("trapped_by", ()) if name in reagents)
            return next(traps, activator["group"])
    return None


def activated(smiles: str, reagents: tuple[str, ...], reacting: tuple[int, ...] = ()) -> str | None:
    """The intermediate, or `None` without an acid or an activator. `reacting` atoms say which acid group."""
    group = leaving_group(reagents)
    return _apply(group, smiles, reacting) if group else None


@cache
def _reaction(group: str) -> rdChemReactions.ChemicalReaction:
    return rdChemReactions.ReactionFromSmarts(templates()["template"].format(group=group))


@lru_cache(maxsize=1 << 16)
def _apply(group: str, smiles: str, reacting: tuple[int, ...]) -> str | None:
    for (made,) in _reaction(group).RunReactants([Chem.MolFromSmiles(smiles)]):
        # The template's atoms come first in what it makes.
        if not reacting or made.GetAtomWithIdx(0).GetIntProp("react_atom_idx") in reacting:
            Chem.SanitizeMol(made)
            return Chem.MolToSmiles(made)
    return None
