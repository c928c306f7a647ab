"""The three ways in which Zhang et al. (2025) show a model an acid's activated intermediate."""

from typing import Literal, NamedTuple

from rxnpkg.chem.intermediates import activated
from rxnpkg.models.yields.base import YieldOptions
from rxnpkg.models.yields.trials import Trials


class WithIntermediate(YieldOptions):
    intermediate: Literal["none", "beside", "instead"] = "none"
    """Show the activated acid beside the acid, or instead of it."""


class Shown(NamedTuple):
    substrates: tuple[str, ...]
    intermediate: str | None  # where it is shown beside them
    product: str


def shown(trials: Trials, intermediate: str) -> list[Shown]:
    """The molecules of each trial. One with no acid, or no known activator, shows its substrates as they are."""
    products = trials.reactions["product"].to_list()
    plain = [Shown(tuple(one), None, product) for one, product in zip(trials.substrates, products, strict=True)]
    found = [plain[reaction] for reaction in trials.reaction]
    if intermediate == "none":
        return found
    centres = trials.reactions["centres"].to_list()
    reagents = [
        tuple(name for _, value in condition if isinstance(value, tuple) for name in value)
        for condition in trials.conditions
    ]
    for trial, (reaction, condition) in enumerate(zip(trials.reaction, trials.condition, strict=True)):
        substrates, _, product = plain[reaction]
        for place, (smiles, reacting) in enumerate(zip(substrates, centres[reaction], strict=False)):
            if made := activated(smiles, reagents[condition], tuple(reacting)):
                replaced = (*substrates[:place], made, *substrates[place + 1 :])
                beside = intermediate == "beside"
                found[trial] = Shown(substrates, made, product) if beside else Shown(replaced, None, product)
                break
    return found
