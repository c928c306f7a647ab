"""A large file's answers, part by part: on Ray Data if there is a cluster, or else in processes of this machine."""

import hashlib
import io
import logging
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import joblib
import polars as pl
from tqdm import tqdm
from upath import UPath

from rxnpkg import process, storage
from rxnpkg.cluster import resources, runtime
from rxnpkg.data.schema import RAW
from rxnpkg.errors import RxnError
from rxnpkg.inference import export
from rxnpkg.inference.constraints import Ask
from rxnpkg.inference.lineup import Lineup, Model
from rxnpkg.inference.predictor import Predictor

log = logging.getLogger(__name__)

# Of a part. Few let the cores of one machine finish together, but on a cluster each part costs requests to storage.
_ROWS, _ROWS_ON_CLUSTER = 1000, 5000

Batch = tuple[pl.DataFrame, pl.DataFrame]  # raw rows, and the same rows as the user wrote them
Scored = tuple[pl.DataFrame, int]  # a part of the output, and how many of its rows failed


@dataclass(frozen=True)
class Scorer:
    """Turns a batch into its part of the output. It names its models, so it is small enough to go with every task."""

    models: tuple[Model, ...]
    ask: Ask
    ending: str
    question: str  # a name for all that a row's output depends on, besides the row

    @classmethod
    def of(cls, lineup: Lineup, ask: Ask, ending: str) -> "Scorer":
        models = [(model.label, model.key) for model in lineup.bundles]
        asked = ask.top, sorted(ask.stock), sorted(ask.exclude), ending
        question = storage.digest(models, lineup.chemistry.additions(), asked)
        return cls(tuple(lineup.bundles), replace(ask, brief=ending != "jsonl"), ending, question)

    def score(self, predictor: Predictor, raw: pl.DataFrame, own: pl.DataFrame) -> Scored:
        answers = list(predictor.answers(raw, self.ask))
        table = export.tabulate(answers, own, predictor.lineup.columns, self.ask.top, self.ending)
        return table, sum(answer["error"] is not None for answer in answers)

    def score_staged(self, place: str) -> None:
        """A worker's entry."""
        folder = storage.location(place)
        both = pl.read_parquet((folder / "rows.parquet").read_bytes())
        table, failed = self.score(_loaded(self.models), both["raw"].struct.unnest(), both["own"].struct.unnest())
        with storage.replacing(folder / "answers.parquet") as file:
            table.write_parquet(file, compression="lz4", statistics=False, metadata={"failed": str(failed)})


@lru_cache(maxsize=1)
def _loaded(models: tuple[Model, ...]) -> Predictor:
    """A worker's process is reused, so each loads the models once."""
    return Predictor(Lineup((model, model.open()) for model in models))


def scored(batches: Iterable[Batch], scorer: Scorer, folder: UPath, workers: int | None) -> Iterator[Scored]:
    """Stages the batches in `folder`, scores the parts that an earlier run did not, and reads them in order."""
    on_cluster = runtime.is_at_hand()
    cpus = int(resources.capacity("CPU")) if on_cluster else joblib.cpu_count()
    if workers and workers > cpus:
        raise RxnError(f"{workers} workers need {workers} CPUs, and there are at most {cpus}")
    places = _stage(batches, _ROWS_ON_CLUSTER if on_cluster else _ROWS, scorer, folder)
    if pending := [str(place) for place in dict.fromkeys(places) if not (place / "answers.parquet").exists()]:
        log.info("Scoring %d of %d parts", len(pending), len(places))
        if on_cluster:
            models = tuple(_reachable(model, folder) for model in scorer.models)
            done = _on_ray(pending, replace(scorer, models=models), workers)
        else:  # these processes are ready in a quarter of the time that a private cluster's are
            done = process.in_processes(scorer.score_staged, pending, min(workers or cpus, len(pending)))
        for _ in tqdm(done, total=len(pending), desc="Scoring", unit=" parts", disable=None):
            pass
        folder.fs.invalidate_cache()
    for place in tqdm(places, desc="Writing", unit=" parts", disable=None):
        content = (place / "answers.parquet").read_bytes()
        yield pl.read_parquet(content), int(pl.read_parquet_metadata(content)["failed"])


def _stage(batches: Iterable[Batch], size: int, scorer: Scorer, folder: UPath) -> list[UPath]:
    """A part is named for all that its answers depend on, so a stale one is never taken."""
    places, rows = [], 0
    for raw, own in tqdm(batches, desc="Reading", unit=" batches", disable=None):
        if (rows := rows + len(raw)) > export.EXCEL_ROWS and scorer.ending == "xlsx":
            raise RxnError(f"An Excel sheet holds {export.EXCEL_ROWS:,} rows: write .csv or .parquet instead")
        for part in pl.DataFrame([raw[list(RAW)].to_struct("raw"), own.to_struct("own")]).iter_slices(size):
            part.write_parquet(content := io.BytesIO(), compression="lz4", statistics=False)
            places.append(folder / storage.digest(scorer.question, hashlib.sha256(content.getbuffer()).hexdigest()))
            if not (file := places[-1] / "rows.parquet").exists():
                with export.writing(file) as stream:
                    stream.write(content.getbuffer())
    return places


def _reachable(model: Model, folder: UPath) -> Model:
    """Where RXN_HOME is on S3, workers may share no disk with this process, so a local bundle goes there too."""
    if storage.is_local(folder) or not storage.is_local(storage.location(model.place)):
        return model
    with storage.staged(copy := folder / model.key) as stage:
        shutil.copytree(model.place, stage, dirs_exist_ok=True)
    return replace(model, place=str(copy))


def _on_ray(places: list[str], scorer: Scorer, workers: int | None) -> Iterator[object]:
    import ray.data

    def score(row: dict[str, str]) -> dict[str, str]:
        process.collect_garbage_rarely()
        scorer.score_staged(row["item"])
        return row

    # Tasks take every free CPU at once, where a pool of actors would have to grow to them.
    rows = ray.data.from_items(places, override_num_blocks=len(places))
    try:
        yield from rows.map(score, compute=ray.data.TaskPoolStrategy(size=workers)).iter_rows()
    except (RxnError, FileNotFoundError) as error:
        cause = getattr(error, "cause", error)
        raise RxnError(f"A worker failed: {cause}. Workers must reach RXN_HOME and the models") from None
