"""`rxn predict`: in this process, or on Ray Data for a large file."""

import gc
import hashlib
import io
import logging
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from itertools import chain
from typing import Any

import polars as pl
from tqdm import tqdm
from upath import UPath

from rxnpkg import storage
from rxnpkg.cluster import resources, runtime
from rxnpkg.cluster.receipts import Receipt
from rxnpkg.data.readers.rows import from_records, read_with_originals
from rxnpkg.data.readers.source import split_sheet
from rxnpkg.data.schema import RAW
from rxnpkg.errors import RxnError
from rxnpkg.inference import export
from rxnpkg.inference.answers import Answer
from rxnpkg.inference.constraints import Ask, with_files_read
from rxnpkg.inference.lineup import Lineup, Model
from rxnpkg.inference.predictor import Predictor, load, names_a_file
from rxnpkg.settings.answering import Predict

log = logging.getLogger(__name__)

_IN_PROCESS_ROWS = 10_000  # for fewer, starting a cluster costs more than a second core saves

Batch = tuple[pl.DataFrame, pl.DataFrame]  # raw rows, and the same rows as the user wrote them


@dataclass(frozen=True)
class Written:
    out: str
    rows: int
    failed: int  # rows whose answer is an error


def run(settings: Predict) -> list[Answer] | Written:
    """The answers, or with `out`, what was written."""
    predictor = load(*settings.models)
    ask = Ask.of(predictor.lineup, settings.top, with_files_read(settings.stock), with_files_read(settings.exclude))
    batches, large = _peek(_read(settings))
    if not settings.out:
        if large:
            raise RxnError(f"{settings.input} has over {_IN_PROCESS_ROWS:,} rows: name a file with --out")
        return [answer for raw, _ in batches for answer in predictor.answers(raw, ask)]

    question, receipt = _question(predictor.lineup, ask), Receipt(settings.out)
    key = storage.digest(question, settings.input, settings.column, _content(settings.input))
    if not settings.overwrite and (earlier := receipt.read(key)):
        log.info("%s is up to date", settings.out)
        return Written(**earlier)
    target, ending = export.output(settings.out, export.ANSWER_FORMATS, settings.overwrite)
    folder = storage.home() / "runs" / f"predict-{storage.digest(str(target))}"
    scorer = Scorer(tuple(predictor.lineup.bundles), ask, ending)
    if large or settings.workers:
        parts = _on_cluster(batches, scorer, question, folder, settings.workers)
    else:
        parts = (scorer.score(predictor, *batch) for batch in batches)

    counts = []

    def tables() -> Iterator[pl.DataFrame]:
        for table, failed in parts:
            counts.append((len(table), failed))
            yield table

    with export.writing(target) as stream:
        export.write(tables(), ending, stream)
    written = Written(str(target), *map(sum, zip(*counts, strict=True)))
    receipt.write(key, asdict(written))
    if large or settings.workers:
        storage.remove(folder)
    return written


@dataclass(frozen=True)
class Scorer:
    """Turns a batch into its part of the output. It names its models, so it is small enough to go with every task."""

    models: tuple[Model, ...]
    ask: Ask
    ending: str

    def score(self, predictor: Predictor, raw: pl.DataFrame, own: pl.DataFrame) -> tuple[pl.DataFrame, int]:
        """The table, and how many of its rows failed."""
        answers = list(predictor.answers(raw, self.ask))
        table = export.tabulate(answers, own, predictor.lineup.columns, self.ask.top, self.ending)
        return table, sum(answer["error"] is not None for answer in answers)

    def score_staged(self, batch: dict[str, Any]) -> dict[str, Any]:
        """Ray Data's entry: scores the parts staged at these places."""
        for place in map(storage.location, batch["item"]):
            both = pl.read_parquet((place / "rows.parquet").read_bytes())
            table, failed = self.score(_loaded(self.models), both["raw"].struct.unnest(), both["own"].struct.unnest())
            with storage.replacing(place / "answers.parquet") as file:
                table.write_parquet(file, metadata={"failed": str(failed)})
        return batch


@lru_cache(maxsize=1)
def _loaded(models: tuple[Model, ...]) -> Predictor:
    """Ray reuses a worker's process, so each loads the models once."""
    gc.set_threshold(50_000)  # as `rxn` does in its own
    return Predictor(Lineup((model, model.open()) for model in models))


def _question(lineup: Lineup, ask: Ask) -> str:
    """A name for all that a row's answer depends on, besides the row."""
    models = [(model.label, model.key) for model in lineup.bundles]
    return storage.digest(models, lineup.chemistry.additions(), ask.top, sorted(ask.stock), sorted(ask.exclude))


def _content(source: str) -> str | None:
    return storage.content_hash(storage.location(split_sheet(source)[0])) if names_a_file(source) else None


def _read(settings: Predict) -> Iterator[Batch]:
    if names_a_file(settings.input):
        return read_with_originals(settings.input, settings.column)
    return iter([(from_records([settings.input]), pl.DataFrame({"reaction": [settings.input]}))])


def _peek(batches: Iterator[Batch]) -> tuple[Iterable[Batch], bool]:
    """The same batches, and whether they are too many for one process."""
    head = []
    for batch in batches:
        head.append(batch)
        if sum(len(raw) for raw, _ in head) > _IN_PROCESS_ROWS:
            return chain(head, batches), True
    if not head:
        raise RxnError("The file has no rows under its header")
    return head, False


def _on_cluster(
    batches: Iterable[Batch], scorer: Scorer, question: str, folder: UPath, workers: int | None
) -> Iterator[tuple[pl.DataFrame, int]]:
    """Stages the batches under RXN_HOME, scores those that an earlier run did not, and reads them in order."""
    cpus = int(resources.capacity("CPU"))
    if workers and workers > cpus:
        raise RxnError(f"{workers} workers need {workers} CPUs, and the cluster has at most {cpus}")
    places = _stage(batches, question, scorer.ending, folder)
    if pending := [str(place) for place in dict.fromkeys(places) if not (place / "answers.parquet").exists()]:
        log.info("Scoring %d of %d parts on Ray Data", len(pending), len(places))
        _score(pending, replace(scorer, models=tuple(_reachable(model, folder) for model in scorer.models)), workers)
        folder.fs.invalidate_cache()
    for place in tqdm(places, desc="Writing", unit=" parts", disable=None):
        content = (place / "answers.parquet").read_bytes()
        yield pl.read_parquet(content), int(pl.read_parquet_metadata(content)["failed"])


def _stage(batches: Iterable[Batch], question: str, ending: str, folder: UPath) -> list[UPath]:
    """A part is named for all that its answers depend on, so a stale one is never taken."""
    places, rows = [], 0
    for raw, own in tqdm(batches, desc="Reading", unit=" parts", disable=None):
        if (rows := rows + len(raw)) > export.EXCEL_ROWS and ending == "xlsx":
            raise RxnError(f"An Excel sheet holds {export.EXCEL_ROWS:,} rows: write .csv or .parquet instead")
        content = io.BytesIO()
        pl.DataFrame([raw[list(RAW)].to_struct("raw"), own.to_struct("own")]).write_parquet(content)
        places.append(place := folder / storage.digest(question, hashlib.sha256(content.getbuffer()).hexdigest()))
        if not (place / "rows.parquet").exists():
            with export.writing(place / "rows.parquet") as stream:
                stream.write(content.getbuffer())
    return places


def _reachable(model: Model, folder: UPath) -> Model:
    """Where RXN_HOME is on S3, workers may share no disk with this process, so a local bundle goes there too."""
    if storage.is_local(folder) or not storage.is_local(storage.location(model.place)):
        return model
    with storage.staged(copy := folder / model.key) as stage:
        shutil.copytree(model.place, stage, dirs_exist_ok=True)
    return replace(model, place=str(copy))


def _score(places: list[str], scorer: Scorer, workers: int | None) -> None:
    runtime.connect()
    import ray.data

    # Tasks take every free CPU at once, where a pool of actors would have to grow to them.
    done = ray.data.from_items(places, override_num_blocks=len(places)).map_batches(
        scorer.score_staged, batch_size=1, batch_format="numpy", compute=ray.data.TaskPoolStrategy(size=workers)
    )
    try:
        for _ in tqdm(done.iter_rows(), total=len(places), desc="Scoring", unit=" parts", disable=None):
            pass
    except (RxnError, FileNotFoundError) as error:
        cause = getattr(error, "cause", error)
        raise RxnError(f"A worker failed: {cause}. Workers must reach RXN_HOME and the models") from None
