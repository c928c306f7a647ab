"""Folders on a disk or on S3, written so that a half-finished one is never taken for finished."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from upath import UPath

from rxnpkg.errors import RxnError

MANIFEST = "manifest.json"
_UNFINISHED = ".unfinished"  # marks a folder without a manifest as ours


def location(url: str | os.PathLike[str] | UPath) -> UPath:
    """A path or URL, made absolute so that it means the same in a worker."""
    path = UPath(url)
    return path.expanduser().absolute() if is_local(path) else path


def is_local(path: UPath) -> bool:
    return path.protocol in ("", "file")


def home() -> UPath:
    """Where downloads, runs and the registry live."""
    return location(os.environ.get("RXN_HOME") or "~/.rxnpkg")


def scratch() -> Path:
    """A folder on this machine for what can be made again, such as logs and copies of remote folders."""
    root = home()
    path = Path(root.path) if is_local(root) else Path("~/.cache/rxnpkg").expanduser()
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def digest(*parts: Any) -> str:
    """A short, stable name for anything JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:20]


def key(*parts: str) -> int:
    """64 bits that are the same in every process and release, unlike `hash`."""
    return int.from_bytes(hashlib.blake2b("\0".join(parts).encode(), digest_size=8).digest(), signed=True)


def content_hash(path: UPath) -> str:
    try:
        path.fs.invalidate_cache(path.path)
        if etag := path.fs.info(path.path).get("ETag"):
            return str(etag)
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]
    except OSError as error:
        raise RxnError(f"Cannot read {path}: {error}") from None


def write_json(path: Path | UPath, content: Any) -> None:
    path.write_text(json.dumps(content, indent=1, allow_nan=False) + "\n", encoding="utf-8")


def read_json(path: Path | UPath) -> Any:
    return json.loads(path.read_bytes())


def read_manifest(folder: Path | UPath, kind: str, version: int) -> dict[str, Any]:
    """The manifest of a finished `kind` (a dataset, a model) in a format no newer than `version`."""
    if (manifest := _manifest(folder)) is None:
        raise RxnError(f"{folder} is not a finished {kind}: it has no readable {MANIFEST}")
    if manifest.get("kind") != kind:
        raise RxnError(f"{folder} is not a {kind}, but a {manifest.get('kind', 'folder of something else')}")
    if manifest["format_version"] > version:
        raise RxnError(
            f"{folder} has format version {manifest['format_version']}, and this rxnpkg reads up to "
            f"version {version}: upgrade rxnpkg"
        )
    return manifest


def already_made(target: UPath, kind: str, key: str, overwrite: bool) -> bool:
    """Whether `target` is the finished result of the run `key`. Refuses a target that holds anything else.

    `overwrite` allows replacing another result of the same kind, but never a folder of the user's own.
    """
    if not target.exists() or (target.is_dir() and not any(target.iterdir())):
        return False
    manifest = _manifest(target)
    if manifest is None and (target / _UNFINISHED).is_file():
        return False
    if manifest is None or manifest.get("kind") != kind:
        raise RxnError(f"{target} already holds something that is not a {kind}: choose another place")
    if overwrite:
        return False
    if manifest.get("key") != key:
        raise RxnError(f"{target} already holds another {kind}: choose another place, or pass --overwrite")
    return True


def _manifest(folder: Path | UPath) -> dict[str, Any] | None:
    with suppress(FileNotFoundError, NotADirectoryError, ValueError):
        if isinstance(manifest := read_json(folder / MANIFEST), dict):
            return manifest
    return None


@contextmanager
def staged(target: UPath) -> Iterator[Path]:
    """A local folder to fill, whose entries replace those of their names in `target` if the block succeeds.

    Whatever else the user keeps there stays. The manifest, which readers look for, goes first and comes last.
    """
    with _beside(target) as temporary:
        stage = temporary / "new"
        stage.mkdir()
        yield stage
        if is_local(target) and not target.exists():
            stage.rename(target.path)
            return
        (target / _UNFINISHED).write_bytes(b"")
        (target / MANIFEST).unlink(missing_ok=True)
        for entry in sorted(stage.iterdir(), key=lambda entry: entry.name == MANIFEST):
            place = target / entry.name
            if entry.is_dir():
                remove(place)
            if is_local(target):
                shutil.move(entry, place.path)
            else:
                for file in filter(Path.is_file, [entry, *entry.rglob("*")]):
                    target.fs.put_file(str(file), (target / file.relative_to(stage).as_posix()).path)
        (target / _UNFINISHED).unlink()


@contextmanager
def replacing(target: UPath) -> Iterator[Path]:
    """A local file to write, which replaces `target` in one step if the block succeeds."""
    with _beside(target) as temporary:
        yield (file := temporary / target.name)
        if is_local(target):
            file.replace(target.path)
        else:
            target.fs.put_file(str(file), target.path)


@contextmanager
def _beside(target: UPath) -> Iterator[Path]:
    """A temporary folder, on the target's own disk if it has one."""
    parent = Path(target.path).parent if is_local(target) else scratch()
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".staging-", dir=parent) as temporary:
        yield Path(temporary)


def local_copy(folder: UPath) -> Path:
    """A finished folder itself if it is on this machine, or else a cached copy of it."""
    if is_local(folder):
        return Path(folder.path)
    copy = scratch() / "copies" / digest(str(folder), (folder / MANIFEST).read_text(encoding="utf-8"))
    if not copy.exists():
        with _beside(UPath(copy)) as temporary:
            folder.fs.get(folder.path.rstrip("/") + "/", f"{temporary}/new/", recursive=True)
            with suppress(OSError):  # another process was quicker, and may be reading its copy already
                (temporary / "new").rename(copy)
    return copy


def remove(folder: UPath) -> None:
    """Deletes a folder of ours, if it is there."""
    if is_local(folder):
        shutil.rmtree(folder.path, ignore_errors=True)
    elif folder.exists():
        folder.fs.rm(folder.path, recursive=True)
