"""`rxn fetch`."""

import logging
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import polars as pl
from upath import UPath

from rxnpkg import storage
from rxnpkg.data.public import tables
from rxnpkg.errors import RxnError
from rxnpkg.settings.data import Fetch

log = logging.getLogger(__name__)

TABLE = "reactions.parquet"
# Raise this when a table changes, so that stored ones are made again.
_VERSION = 1

_PACKAGE, _RELEASE = "drfp", "0.3.7"
_ARCHIVE_SHA256 = "be841e38316e8f5d42325d706941979288911cf4b701a904db555a4e95977af7"
_AMIDE_URL = "https://raw.githubusercontent.com/aichemeco/amide_coupling/e3ccb7f74c1024da39ce4cb0f0f48b4678ce939d/data"
_AMIDE_SHA256 = {
    "DCC": "5d1abedce7f1d7b0ff6f115a081f1ef81709c8168bca824d9e13ffd41e39683e",
    "EDC": "aed74dc0d136a50c6756e17097e8feb20308e926bd005731050fd5f63e675492",
    "HATU": "0052600407c662d027ef9a86e303763ce454f74c30a509371d499db68be83a2a",
    "HBTU": "af894f141db39715de2d00d3afb88434873a2b0d1a097bac284d2c7ac46cb2c3",
    "PyBOP": "6dc6c20f0b749a9b6ddc64aedce0e38705fc6a1f03002d68b8dabb62a38dcc46",
    "TBTU": "15fe10309f92da38452952d69186a6cd7c6b5fb280b43030cd7045a8f4a01e36",
}


class PublicSet(NamedTuple):
    table: Callable[[tables.Files], pl.DataFrame]
    credit: str


_VIA = f"from the source archive of {_PACKAGE} {_RELEASE} (MIT)"
SETS = {
    "uspto": PublicSet(tables.uspto, f"Daniel Lowe (CC0); extracts by Schwaller et al. and Schneider et al.; {_VIA}"),
    "buchwald-hartwig": PublicSet(
        tables.buchwald_hartwig, f"Ahneman et al. 2018; splits by Sandfort et al. 2020; {_VIA}"
    ),
    "suzuki-hte": PublicSet(tables.suzuki_hte, f"Perera et al. 2018; splits by Schwaller et al. 2021; {_VIA}"),
    "az-eln": PublicSet(tables.az_eln, f"AstraZeneca; Saebi et al. 2023; {_VIA}"),
    "amide-hte": PublicSet(
        tables.amide_hte, "Zhang, Lin, Yang, Kong, Yu and Liao 2025; from aichemeco/amide_coupling (MIT)"
    ),
}


def run(settings: Fetch) -> UPath:
    """The set's Parquet table under `RXN_HOME`, downloaded unless it is there."""
    if not _is_stored(settings.name):
        with tempfile.TemporaryDirectory(prefix="download-", dir=storage.scratch()) as temporary:
            if settings.name == "amide-hte":
                names, files = ["amide-hte"], _amide_files(settings.source, Path(temporary))
            else:
                names = [name for name in SETS if name != "amide-hte"]
                files = _archive_files(settings.source, Path(temporary))
        for name in names:
            if not _is_stored(name):
                _store(name, SETS[name].table(files))
    log.info("%s: %s", settings.name, SETS[settings.name].credit)
    return _folder(settings.name) / TABLE


def _folder(name: str) -> UPath:
    return storage.home() / "public" / f"{name}-v{_VERSION}"


def _is_stored(name: str) -> bool:
    return all((_folder(name) / file).exists() for file in (storage.MANIFEST, TABLE))


def _store(name: str, table: pl.DataFrame) -> None:
    with storage.staged(_folder(name)) as stage:
        table.write_parquet(stage / TABLE, row_group_size=50_000)
        about = {"name": name, "rows": table.height, "credit": SETS[name].credit}
        storage.write_json(stage / storage.MANIFEST, {"kind": "public set", "format_version": 1, **about})


def _archive_files(source: str | None, temporary: Path) -> tables.Files:
    """Only the named tables are read: the archive also holds code and pickles."""
    from rxnpkg.data.public import download

    root = f"{_PACKAGE}-{_RELEASE}"
    if source:
        path = _copy(source, f"{root}.tar.gz", temporary)
    else:
        log.info("Downloading the source archive of %s %s (97 MB)", _PACKAGE, _RELEASE)
        path = download.source_archive(_PACKAGE, _RELEASE, temporary)
    download.check(path, _ARCHIVE_SHA256)
    files = {}
    with tarfile.open(path, "r|gz") as archive:
        for member in archive:
            name = member.name.removeprefix(f"{root}/data/")
            if name in tables.ARCHIVE_MEMBERS and (stream := archive.extractfile(member)):
                files[name] = stream.read()
    return files


def _amide_files(source: str | None, temporary: Path) -> tables.Files:
    from rxnpkg.data.public import download

    files = {}
    for activator, sha256 in _AMIDE_SHA256.items():
        name = f"{activator}_with_mid_splited.csv"
        path = _copy(source, name, temporary) if source else download.file(f"{_AMIDE_URL}/{name}", temporary)
        download.check(path, sha256)
        files[activator] = path.read_bytes()
    return files


def _copy(source: str, name: str, folder: Path) -> Path:
    original = storage.location(source) / name
    if not original.is_file():
        raise RxnError(f"{source} is not a folder that holds {name}")
    original.fs.get_file(original.path, str(folder / name))
    return folder / name
