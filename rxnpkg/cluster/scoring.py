"""`rxn predict`: in this process, or in parts for a large file."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import chain

import polars as pl

from rxnpkg import storage
from rxnpkg.cluster import parts, runtime
from rxnpkg.cluster.receipts import Receipt
from rxnpkg.data.readers.rows import from_records, read_with_originals
from rxnpkg.data.readers.source import split_sheet
from rxnpkg.errors import RxnError
from rxnpkg.inference import export
from rxnpkg.inference.answers import Answer
from rxnpkg.inference.constraints import Ask, with_files_read
from rxnpkg.inference.predictor import load, names_a_file
from rxnpkg.settings.answering import Predict

log = logging.getLogger(__name__)

_PRINTED_ROWS = 10_000
# For fewer rows, starting workers costs more than they save.
_ALONE_ROWS = 3000
_ALONE_ROWS_ON_CLUSTER = 10_000


@dataclass(frozen=True)
class Written:
    out: str
    rows: int
    failed: int  # rows whose answer is an error


def run(settings: Predict) -> list[Answer] | Written:
    """The answers, or with `out`, what was written."""
    predictor = load(*settings.models)
    ask = Ask.of(predictor.lineup, settings.top, with_files_read(settings.stock), with_files_read(settings.exclude))
    if not settings.out:
        batches, large = _peek(_read(settings), _PRINTED_ROWS)
        if large:
            raise RxnError(f"{settings.input} has over {_PRINTED_ROWS:,} rows: name a file with --out")
        return [answer for raw, _ in batches for answer in predictor.answers(raw, ask)]

    # A file with a receipt may be this very run's, which only reading the whole input can tell.
    receipt = Receipt(settings.out)
    earlier = None if settings.overwrite else receipt.read()
    target, ending = export.output(settings.out, export.ANSWER_FORMATS, settings.overwrite or bool(earlier))
    batches, large = _peek(_read(settings), _ALONE_ROWS_ON_CLUSTER if runtime.is_at_hand() else _ALONE_ROWS)
    scorer = parts.Scorer.of(predictor.lineup, ask, ending)
    key = storage.digest(scorer.question, settings.input, settings.column, _content(settings.input))
    if earlier:
        if earlier["key"] != key:
            raise RxnError(f"{target} exists already, with other answers: choose another name, or pass --overwrite")
        log.info("%s is up to date", settings.out)
        return Written(**earlier["result"])

    folder = storage.home() / "runs" / f"predict-{storage.digest(str(target))}"
    if large or settings.workers:
        scored = parts.scored(batches, scorer, folder, settings.workers)
    else:
        scored = (scorer.score(predictor, *batch) for batch in batches)

    counts = []

    def tables() -> Iterator[pl.DataFrame]:
        for table, failed in scored:
            counts.append((len(table), failed))
            yield table

    with export.writing(target) as stream:
        export.write(tables(), ending, stream)
    written = Written(str(target), *map(sum, zip(*counts, strict=True)))
    receipt.write(key, asdict(written))
    if large or settings.workers:
        storage.remove(folder)
    return written


def _content(source: str) -> str | None:
    return storage.content_hash(storage.location(split_sheet(source)[0])) if names_a_file(source) else None


def _read(settings: Predict) -> Iterator[parts.Batch]:
    if names_a_file(settings.input):
        return read_with_originals(settings.input, settings.column)
    return iter([(from_records([settings.input]), pl.DataFrame({"reaction": [settings.input]}))])


def _peek(batches: Iterator[parts.Batch], most: int) -> tuple[Iterable[parts.Batch], bool]:
    """The same batches, and whether they hold more rows than `most`."""
    head = []
    for batch in batches:
        head.append(batch)
        if sum(len(raw) for raw, _ in head) > most:
            return chain(head, batches), True
    if not head:
        raise RxnError("The file has no rows under its header")
    return head, False
