"""Downloads through the user's own package index and certificates, with checked hashes."""

import configparser
import hashlib
import os
import ssl
import sys
from pathlib import Path
from typing import cast

from tqdm import tqdm
from unearth import Link, PackageFinder
from unearth.auth import MultiDomainBasicAuth
from unearth.errors import UnpackError
from unearth.fetchers import Fetcher, PyPIClient
from unearth.preparer import HTTPErrors

from rxnpkg.errors import RxnError

_FAILURES: tuple[type[Exception], ...] = (UnpackError, *HTTPErrors)


def source_archive(package: str, version: str, folder: Path) -> Path:
    finder = _finder()
    if not (archives := [link for link in _links(finder, package, version) if not link.is_wheel]):
        raise RxnError(
            f"Your package index offers no source archive of {package} {version}. Check the connection "
            f"and pip's index-url, or pass --source with a folder that holds {package}-{version}.tar.gz"
        )
    return _save(finder, archives[0], folder)


def wheel(package: str, version: str, folder: Path) -> Path:
    finder = _finder()
    if not (wheels := [link for link in _links(finder, package, version) if link.is_wheel]):
        raise RxnError(
            f"Your package index offers no wheel of {package} {version}. Check the connection and pip's index-url"
        )
    return _save(finder, wheels[0], folder)


def _links(finder: PackageFinder, package: str, version: str) -> list[Link]:
    try:
        return [match.link for match in finder.find_matches(f"{package}=={version}")]
    except _FAILURES as error:
        raise RxnError(f"Your package index did not answer: {error}") from None


def file(url: str, folder: Path) -> Path:
    return _save(_finder(), Link(url), folder)


def check(path: Path, sha256: str) -> None:
    with path.open("rb") as stream:
        found = hashlib.file_digest(stream, "sha256").hexdigest()
    if found != sha256:
        raise RxnError(f"{path.name} is not the published file: its SHA-256 is {found}, not {sha256}")


def _save(finder: PackageFinder, link: Link, folder: Path) -> Path:
    with tqdm(desc=link.filename, unit="B", unit_scale=True, disable=None) as bar:

        def show(link: Link, completed: int, total: int | None) -> None:
            bar.total = total
            bar.update(completed - bar.n)

        try:
            return finder.download(link, folder, hashes={}, download_reporter=show)
        except _FAILURES as error:
            raise RxnError(
                f"Could not download {link.filename}: {error}. Try again, or pass --source with a folder that holds it"
            ) from None


def _finder() -> PackageFinder:
    index = os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL") or _pip_option("index-url")
    indexes = [index] if index else []
    trusted = (_pip_option("trusted-host") or "").split()
    certificates = _pip_option("cert")
    session = PyPIClient(
        trusted_hosts=trusted,
        verify=ssl.create_default_context(cafile=certificates) if certificates else True,
        timeout=120,
        follow_redirects=True,
    )
    session.auth = MultiDomainBasicAuth(index_urls=indexes)
    return PackageFinder(cast(Fetcher, session), index_urls=indexes, trusted_hosts=trusted, ignore_compatibility=True)


def _pip_option(name: str) -> str | None:
    """One of pip's settings, from where its manual says they are. pip itself may not be installed."""
    user = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config").expanduser()
    folders: list[str | Path] = ["/etc/xdg/pip", "/etc", Path.home() / ".pip", user / "pip", sys.prefix]
    config = configparser.RawConfigParser()
    config.read([*(Path(folder, "pip.conf") for folder in folders), os.environ.get("PIP_CONFIG_FILE", "")])
    return (
        os.environ.get("PIP_" + name.upper().replace("-", "_"))
        or config.get("install", name, fallback=None)
        or config.get("global", name, fallback=None)
    )
