"""The plans that turn raw rows into answers."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import polars as pl

from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.data.curation import curate
from rxnpkg.data.readers.rows import from_records
from rxnpkg.data.schema import DATASET, RAW
from rxnpkg.errors import RowError, RxnError
from rxnpkg.features.featurize import featurize
from rxnpkg.inference.constraints import Ask
from rxnpkg.inference.jobs import Job, Plan, only, without_message
from rxnpkg.inference.lineup import Lineup, Model

if TYPE_CHECKING:
    from rxnpkg.inference.conditions import ConditionBundle
    from rxnpkg.inference.yields import YieldBundle

log = logging.getLogger(__name__)

Answer = dict[str, Any]

OUTSIDE = (
    "This reaction is outside the model's domain: nothing it learnt from is much like it. "
    "Treat the answer as a rough guide, and check the precedents."
)
NOTHING_ALLOWED = "No conditions that the model knows use only the reagents allowed."


def answers(lineup: Lineup, raw: pl.DataFrame, ask: Ask) -> Plan[list[Answer]]:
    """One answer for each row: first its conditions, then the yields under them."""
    if raw.is_empty():
        return []
    curated = _curated(raw[list(RAW)], lineup.chemistry)
    listed = curated["id", "reaction", "family", "error", "alternatives"].iter_rows()
    everything = [_blank(*row) for row in listed]
    valid = [answer for answer in everything if answer["error"] is None]
    if not valid:
        return everything
    rows = _usable(curated)

    for task, action in (("conditions", recommend), ("yield", estimate)):
        shares: dict[Model, list[int]] = defaultdict(list)
        for position, answer in enumerate(valid):
            if not answer["error"] and (model := lineup.route(task, answer["family"])):
                shares[model].append(position)
        if not shares:
            continue
        results = yield [
            Job(
                model,
                action,
                rows if len(share) == len(rows) else rows[share],
                ask,
                [valid[p]["conditions"] for p in share],
            )
            for model, share in shares.items()
        ]
        for (model, share), parts in zip(shares.items(), results, strict=True):
            for position, part in zip(share, parts, strict=True):
                _take(valid[position], model, part)
    for answer in valid:
        _annotate(answer, lineup)
    return everything


def recommend(bundle: "ConditionBundle", job: Job) -> list[Answer]:
    neighbours = bundle.neighbours(job.rows)
    parts = bundle.recommend(job.rows, neighbours, job.ask.top, _allowed(job.ask), by_role=not job.ask.brief)
    for part, precedents in zip(parts, bundle.precedents(neighbours, 1 if job.ask.brief else None), strict=True):
        part["precedents"] = precedents
        for found in part["conditions"]:
            found["yield"] = None
    return parts


def estimate(bundle: "YieldBundle", job: Job) -> list[Answer]:
    """Yields under the stated conditions and the recommended ones. Rows that have none get this model's."""
    parts: list[Answer] = [{"yield": stated} for stated in bundle.estimate(job.rows)]
    if advised := [position for position, sets in enumerate(job.sets) if sets]:
        sets = [job.sets[position] or [] for position in advised]
        estimates = bundle.estimate_under(job.rows[advised], sets)
        for position, some, under in zip(advised, sets, estimates, strict=True):
            parts[position]["conditions"] = [c | {"yield": y} for c, y in zip(some, under, strict=True)]
    if alone := [position for position, sets in enumerate(job.sets) if sets is None]:
        rows = job.rows[alone]
        ranked = bundle.recommend(rows, job.ask.top, _allowed(job.ask))
        precedents = bundle.precedents(bundle.neighbours(rows))
        for position, best, near in zip(alone, ranked, precedents, strict=True):
            known = parts[position]["yield"] or (best and best[0]["yield"])
            parts[position] |= {
                "conditions": [{"probability": None} | found for found in best],
                "precedents": near,
                "in_domain": bool(known and known["in_domain"]),
            }
    return parts


def explanation(lineup: Lineup, reaction: str) -> Plan[Answer]:
    """How much each atom of the substrates and of the product weighs with the conditions model."""
    row, _ = one_row(lineup, reaction)
    if not (model := lineup.route("conditions", family := row["family"][0])):
        raise RxnError(f"No conditions model here covers the family {family}")
    weights = yield from only(Job(model, activations, row, Ask()))
    molecules = [
        {"smiles": smiles, "weights": each.astype(float).round(3).tolist()}
        for smiles, each in zip([*row["substrates"][0], row["product"][0]], weights, strict=True)
    ]
    about = {"reaction": row["reaction"][0], "family": family, "model": model.label}
    return about | {"reactants": molecules[:-1], "products": molecules[-1:]}


def activations(bundle: "ConditionBundle", job: Job) -> list[Any]:
    return bundle.activations(job.rows)


def one_row(lineup: Lineup, reaction: str) -> tuple[pl.DataFrame, list[str]]:
    """A reaction ready for a job, and the other products that its substrates could give."""
    curated = _curated(from_records([reaction]), lineup.chemistry)
    if error := curated["error"][0]:
        raise RxnError(f"This reaction cannot be answered: {error}")
    return _usable(curated), curated["alternatives"].to_list()[0] or []


def uncovered(lineup: Lineup, family: str) -> str:
    return f"No model here covers this reaction, whose family is {family}. They cover: {', '.join(lineup.families)}."


def _curated(raw: pl.DataFrame, chemistry: Chemistry) -> pl.DataFrame:
    """Even a row that trips the parser fails alone, since a batch may hold other callers' rows."""
    try:
        return curate(raw, chemistry)
    except Exception as error:
        if half := len(raw) // 2:
            return pl.concat([_curated(raw[:half], chemistry), _curated(raw[half:], chemistry)], rechunk=True)
        log.warning("The parser failed on a row\n%s", without_message(error))
        reason = f"the parser failed on this reaction ({type(error).__name__})"
        return curate(raw.with_columns(error=pl.lit(reason)), chemistry)


def _usable(curated: pl.DataFrame) -> pl.DataFrame:
    return featurize(curated.filter(pl.col("error").is_null())[list(DATASET)], ["fingerprints"])


def _allowed(ask: Ask) -> Callable[[dict[str, Any]], bool] | None:
    return ask.allows if ask.constrained else None


def _blank(
    id: str, reaction: str | None, family: str | None, error: str | None, alternatives: Iterable[str] | None = None
) -> Answer:
    return {
        "id": id,
        "reaction": reaction,
        "family": None if error else family,
        "error": error,
        "in_domain": None if error else False,
        **dict.fromkeys(("conditions", "roles", "yield", "precedents")),
        "models": {"conditions": None, "yield": None},
        "alternatives": list(alternatives or ()),
        "notes": [],
    }


def _take(answer: Answer, model: Model, part: Answer | RowError) -> None:
    if isinstance(part, RowError):
        answer |= _blank(answer["id"], answer["reaction"], None, str(part))
    else:
        answer |= part
        answer["models"][model.task] = model.label


def _annotate(answer: Answer, lineup: Lineup) -> None:
    """Says in words why a part of the answer is missing or doubtful."""
    if answer["error"]:
        return
    notes, models = answer["notes"], answer["models"]
    if not any(models.values()):
        notes.append(uncovered(lineup, answer["family"]))
        return
    yields = lineup.route("yield", answer["family"])
    if yields and lineup.bundles[yields].manifest.get("beats_baseline") is False:
        notes.append(f"{yields.label} did not beat its baseline on held-out rows, so it gives no yields.")
        if not models["conditions"]:
            answer["conditions"] = None
            return
    if not answer["conditions"]:
        notes.append(NOTHING_ALLOWED)
    if not answer["in_domain"] and (answer["conditions"] or models["conditions"]):
        notes.append(OUTSIDE)
