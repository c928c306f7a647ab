"""A screening plate: conditions that are likely to work, and unlike each other."""

from dataclasses import dataclass, replace
from itertools import product
from string import ascii_uppercase
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.chem.molecules import structure
from rxnpkg.data.labels import OTHER
from rxnpkg.data.schema import ROLES
from rxnpkg.errors import RxnError
from rxnpkg.inference import answers
from rxnpkg.inference.constraints import Ask
from rxnpkg.inference.jobs import Conditions, Job, Plan, only
from rxnpkg.inference.lineup import Lineup

if TYPE_CHECKING:
    from rxnpkg.inference.yields import YieldBundle

_SHAPES = ((4, 6), (8, 12))
_CANDIDATES_PER_WELL = 8
# What a chemist varies as one. A ligand stays with its metal, which may bring its own.
_PARTS = (("metal", "ligand"), ("activator", "additive"), ("base",), ("solvent",))
# A rare additive is more often a quirk of one record than worth a well, so it earns none by being different.
_VARIED = (("metal", "ligand"), ("activator",), ("base",), ("solvent",))
_LIKELY = 0.05
_BEST_OF_EACH_PART = 6
_DIVERSITY = 1.5  # a catalyst 8 times as likely as another gets 8 ** (1 / 1.5) = 4 times its wells
_YIELD_POINTS = 5  # of predicted yield, that multiply a candidate's votes by e
_PRECEDENT_WEIGHT = 0.3


@dataclass(frozen=True)
class Plate:
    reaction: str
    family: str
    rows: int
    columns: int
    wells: list[Conditions]  # each with its `well`, and its `rank` in the order of choosing
    in_domain: bool
    models: dict[str, str | None]
    notes: list[str]

    def grid(self) -> dict[str, list[Conditions | None]]:
        """The wells of each lettered row."""
        named = {well["well"]: well for well in self.wells}
        return {
            letter: [named.get(f"{letter}{column + 1}") for column in range(self.columns)]
            for letter in ascii_uppercase[: self.rows]
        }


def plate(lineup: Lineup, reaction: str, ask: Ask) -> Plan[Plate]:
    """A plate of `ask.top` wells."""
    wells = ask.top
    if not (shape := next((shape for shape in _SHAPES if wells <= shape[0] * shape[1]), None)):
        raise RxnError("A plate has at most 96 wells")
    row, alternatives = answers.one_row(lineup, reaction)
    family = row["family"][0]
    models = {task: lineup.route(task, family) for task in ("conditions", "yield")}
    if not any(models.values()):
        raise RxnError(answers.uncovered(lineup, family))

    wide = replace(ask, top=wells * _CANDIDATES_PER_WELL)
    candidates, in_domain = [], None
    if models["conditions"]:
        found = yield from only(Job(models["conditions"], answers.recommend, row, wide))
        candidates, in_domain = found["conditions"], found["in_domain"]
    if models["yield"]:
        candidates = yield from only(Job(models["yield"], screen, row, wide, [candidates]))
    candidates = [c for c in candidates if _is_sound(c, lineup.chemistry)]
    if not candidates:
        raise RxnError(
            answers.NOTHING_ALLOWED
            if ask.constrained
            else "The models know no conditions that have not been run already"
        )

    chosen: list[Conditions] = [c | {"rank": rank} for rank, c in enumerate(choose(candidates, wells), 1)]
    if in_domain is None:
        in_domain = any(c["yield"] and c["yield"]["in_domain"] for c in chosen)
    notes = [] if in_domain else [answers.OUTSIDE]
    if len(chosen) < wells:
        notes.append(f"Only {len(chosen)} of the {wells} wells are filled: the models have no more to offer.")
    if alternatives:
        notes.append("More than one site can react. For another product, give the whole reaction.")
    labels = {task: model.label if model else None for task, model in models.items()}
    return Plate(row["reaction"][0], family, *shape, _laid_out(chosen, shape[1]), in_domain, labels, notes)


def screen(bundle: "YieldBundle", job: Job) -> list[list[Conditions]]:
    """The candidates with their yields.

    A model that has seen failures also offers its own best conditions and new combinations of their parts,
    and drops what it has already seen run on this reaction.
    """
    sets = list(job.sets[0] or [])
    best = bundle.recommend(job.rows, job.ask.top, job.ask.allows)[0]
    if best and _knows_failures(best[0]):
        run = bundle.rows.filter(pl.col("reaction") == job.rows["reaction"][0])[list(ROLES)].to_dicts()
        done = {_reagents(conditions) for conditions in run}
        sets = [c for c in (*sets, *best, *_recombined(best)) if _reagents(c) not in done]
    elif not sets:
        sets = best
    distinct: dict[tuple[Any, ...], Conditions] = {}
    for conditions in sets:
        distinct.setdefault(_reagents(conditions), conditions)
    if not (sets := list(distinct.values())):
        return [[]]
    estimates = bundle.estimate_under(job.rows, [sets])[0]
    return [[{"probability": None} | c | {"yield": y} for c, y in zip(sets, estimates, strict=True)]]


def choose(candidates: list[Conditions], count: int) -> list[Conditions]:
    """Shares wells out as seats are shared by votes: each use of a part lowers its claim to the next well."""
    codes = []
    for part in _VARIED:
        numbers: dict[tuple[Any, ...], int] = {}
        codes.append([numbers.setdefault(_reagents(c, part), len(numbers)) for c in candidates])
    parts, merit = np.array(codes), _merit(candidates)
    uses = np.zeros(parts.shape)
    chosen: list[int] = []
    for _ in range(min(count, len(candidates))):
        score = merit - _DIVERSITY * np.log1p(uses).sum(axis=0)
        score[chosen] = -np.inf
        chosen.append(best := int(score.argmax()))
        uses += parts == parts[:, [best]]
    return [candidates[position] for position in chosen]


def _merit(candidates: list[Conditions]) -> np.ndarray:
    """The logarithm of each candidate's votes. Measured yields, where there are any, outweigh precedent."""
    chances = np.array([c.get("probability") or 0 for c in candidates])
    # Probabilities are rounded, and their order still tells the unlikely ones apart.
    merit = np.log(chances + 0.002 / np.arange(1, len(chances) + 1)) if chances.any() else chances
    yields = np.array([c["yield"]["value"] if _knows_failures(c) else np.nan for c in candidates])
    if np.isnan(yields).all():
        return merit
    return _PRECEDENT_WEIGHT * merit + np.nan_to_num(yields, nan=float(np.nanmean(yields))) / _YIELD_POINTS


def _is_sound(conditions: Conditions, chemistry: Chemistry) -> bool:
    """Nobody can weigh out `other`, and an unlikely reagent without a name is mostly a slip in one record."""
    names = [name for role in ROLES for name in conditions.get(role) or ()]
    if OTHER in names:
        return False
    if _knows_failures(conditions) or (conditions.get("probability") or 0) >= _LIKELY:
        return True
    return not any(name not in chemistry.reagents.entries and structure(name) for name in names)


def _knows_failures(conditions: Conditions) -> bool:
    return bool(conditions.get("yield")) and conditions["yield"]["basis"] != "patent"


def _reagents(conditions: Conditions, roles: tuple[str, ...] = ROLES) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(conditions.get(role) or ()) for role in roles)


def _recombined(ranked: list[Conditions]) -> list[Conditions]:
    """Every combination of the best sets' parts. Temperature and the like go with the solvent."""
    choices = []
    for part in _PARTS:
        keys = [key for role in part for key in (role, f"{role}_equiv")]
        if "solvent" in part:
            keys += ["temperature_c", "time_h", "pressure_bar", "concentration_m", "co_gas"]
        distinct: dict[tuple[Any, ...], Conditions] = {}
        for conditions in ranked:
            distinct.setdefault(_reagents(conditions, part), {k: conditions[k] for k in keys if k in conditions})
        choices.append(list(distinct.values())[:_BEST_OF_EACH_PART])
    return [{k: v for piece in pieces for k, v in piece.items()} for pieces in product(*choices)]


def _laid_out(chosen: list[Conditions], columns: int) -> list[Conditions]:
    """Wells with one catalyst lie side by side, which is how they are dispensed."""
    leads = [_reagents(c, ("metal", "ligand", "activator")) for c in chosen]
    order = sorted(range(len(chosen)), key=lambda position: leads.index(leads[position]))
    return [
        {"well": f"{ascii_uppercase[number // columns]}{number % columns + 1}"} | chosen[position]
        for number, position in enumerate(order)
    ]
