"""`rxn prepare`: files are read here, curated on Ray Data, and joined into a dataset here.

Chunks travel as Parquet bytes through Ray's object store, so workers need neither our disk nor our S3 keys.
"""

import hashlib
import io
import logging
import shutil
from collections.abc import Iterator
from importlib import metadata
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from tqdm import tqdm

from rxnpkg import chem, storage
from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.cluster import runtime
from rxnpkg.data import assembly, filters, report
from rxnpkg.data.curation import curate
from rxnpkg.data.dataset import FORMAT_VERSION, KIND, Dataset
from rxnpkg.data.inputs import Inputs
from rxnpkg.data.readers.table import batched
from rxnpkg.settings.data import Prepare

log = logging.getLogger(__name__)

# So few chunks are done before a cluster would have started.
IN_PROCESS_CHUNKS = 4
# The driver holds one wave of compressed chunks at a time.
_WAVE_CHUNKS = 512

Chunk = dict[str, Any]


class Job(NamedTuple):
    chemistry: Chemistry
    families: list[str]
    settings: Prepare


def run(settings: Prepare) -> Dataset:
    chemistry = Chemistry.load(settings.family, settings.reagents)
    families = sorted({chemistry.family(name).name for name in settings.family})
    inputs = Inputs(settings)
    out = storage.location(settings.out)
    choices = settings.model_dump(exclude={"inputs", "out", "overwrite", "family", "reagents"})
    key = storage.digest(choices, families, inputs.fingerprint(), chemistry.additions(), release())
    if storage.already_made(out, KIND, key, settings.overwrite):
        log.info("%s is up to date", out)
        return Dataset.open(out)

    work = storage.scratch() / "preparing" / storage.digest(key, str(out))
    chunks = _curate_all(inputs, Job(chemistry, families, settings), work)
    with storage.staged(out) as stage:
        tally = assembly.write(chunks, inputs, stage)
        report.write(stage, inputs, tally)
        manifest = {
            "kind": KIND,
            "format_version": FORMAT_VERSION,
            "key": key,
            "digest": tally.digest,
            "rows": tally.kept,
            "families": dict(tally.families.most_common()),
            "counts": tally.counts,
            "user_columns": tally.user_columns,
            "chemistry": chemistry.additions(),
            "inputs": inputs.names,
            "settings": choices,
            "credits": inputs.credits,
            "notes": report.notes(inputs, tally),
        }
        storage.write_json(stage / storage.MANIFEST, manifest)
    shutil.rmtree(work, ignore_errors=True)

    for reason, count in tally.reasons.most_common(3):
        log.info("Rejected %s: %s", f"{count:,}", reason)
    for note in report.notes(inputs, tally):
        log.info("%s", note)
    return Dataset.open(out)


def release() -> tuple[str, str]:
    """Our version and our own families and reagents, as a result depends on them too."""
    digest = hashlib.sha256()
    for path in sorted(Path(chem.__file__).parent.rglob("*")):
        if path.is_file() and path.suffix not in (".py", ".pyc"):
            digest.update(path.read_bytes())
    return metadata.version("rxnpkg"), digest.hexdigest()


def _curate_all(inputs: Inputs, job: Job, work: Path) -> list[Path]:
    """Each chunk's curated rows, as a file in `work`. Those that an interrupted run finished are reused."""
    paths: list[Path] = []
    bar = tqdm(desc="Curating", unit=" rows", total=0, disable=None)

    def unfinished() -> Iterator[Chunk]:
        for number, rows in enumerate(inputs.chunks()):
            paths.append(work / f"{number:06}.parquet")
            if not paths[-1].exists():
                bar.total += rows.height
                yield {"number": number, "size": rows.height, "rows": _pack(rows)}

    with bar:
        for done in _map(unfinished(), job):
            with storage.replacing(storage.location(paths[done["number"]])) as file:
                file.write_bytes(done["rows"])
            bar.update(int(done["size"]))
    return paths


def _map(chunks: Iterator[Chunk], job: Job) -> Iterator[Chunk]:
    """Curated chunks, in the order that they finish."""
    first = list(islice(chunks, IN_PROCESS_CHUNKS + 1))
    if len(first) <= IN_PROCESS_CHUNKS:
        yield from (_curate(chunk, job) for chunk in first)
        return
    runtime.connect()
    import ray.data

    for wave in batched(chain(first, chunks), _WAVE_CHUNKS):
        log.info("Curating %s rows on Ray Data", f"{sum(chunk['size'] for chunk in wave):,}")
        stage = ray.data.from_items(wave, override_num_blocks=len(wave)).map(_curate, fn_args=[job])
        for block in stage.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
            yield from block.to_pylist()


def _curate(chunk: Chunk, job: Job) -> Chunk:
    rows = curate(pl.read_parquet(chunk["rows"]), job.chemistry, job.families)
    return {**chunk, "rows": _pack(filters.apply(rows, job.settings))}


def _pack(rows: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    rows.write_parquet(buffer, compression_level=1, statistics=False)
    return buffer.getvalue()
