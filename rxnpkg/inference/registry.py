"""Named, numbered models on a disk or on S3.

    NAME/bundles/<random>/    a copy of a bundle, which nothing refers to until it is whole
    NAME/versions/3.json      which copy version 3 is
    NAME/promotions/7.json    the versions promoted so far; the last one of the newest record is served

A record is created only if its number is free and is never rewritten, so writers need no lock.
"""

import hashlib
import json
import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from upath import UPath

from rxnpkg import storage
from rxnpkg.errors import RxnError
from rxnpkg.inference.bundle import Bundle

FORMAT_VERSION = 1

_NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}"
_REFERENCE = re.compile(rf"({_NAME})(?:@([0-9]{{1,9}}))?")

Place = str | os.PathLike[str] | UPath


def is_name(text: str) -> bool:
    return bool(re.fullmatch(_NAME, text))


def check_name(name: str) -> None:
    if not is_name(name):
        raise RxnError(
            f"{name!r} cannot name a model: use up to 64 letters, digits, dots, hyphens and underscores, "
            "starting with a letter or digit"
        )


def check_answers(label: str, bundle: Bundle) -> None:
    if bundle.task not in ("conditions", "yield"):
        raise RxnError(f"{label} is a pretrained encoder: give it to `rxn train --pretrained`")


def check_servable(label: str, bundle: Bundle) -> None:
    check_answers(label, bundle)
    if bundle.manifest.get("beats_baseline") is False:
        raise RxnError(
            f"{label} did not beat its baseline on held-out rows (see its report.html), "
            "so it is neither served nor promoted"
        )


class Registry:
    def __init__(self, root: Place | None = None) -> None:
        self.root = storage.home() / "registry" if root is None else storage.location(root)

    check_name = staticmethod(check_name)

    def names(self) -> list[str]:
        return sorted(n for n in _listing(self.root) if is_name(n) and self.versions(n))

    def versions(self, name: str) -> list[int]:
        return _numbers(self._folder(name) / "versions")

    def record(self, name: str, version: int) -> dict[str, Any]:
        """`added`, `task`, `model`, `families` and `summary` of a version, without fetching its bundle."""
        try:
            return _read(self._folder(name) / "versions", version)
        except FileNotFoundError:
            known = ", ".join(map(str, self.known(name)))
            raise RxnError(f"{name} has no version {version}: it has {known}") from None

    def place(self, name: str, version: int) -> UPath:
        return self._folder(name) / "bundles" / self.record(name, version)["bundle"]

    def add(self, name: str, bundle_path: Place) -> int:
        """Copies a bundle in as the next version. A bundle that is there already keeps its version."""
        records = self._folder(name) / "versions"
        bundle = Bundle.open(storage.location(bundle_path))
        record: dict[str, Any] = {
            "bundle": secrets.token_hex(8),
            "checksum": _checksum(bundle.folder),
            "added": datetime.now(UTC).isoformat(timespec="seconds"),
            "task": bundle.task,
            "model": bundle.manifest.get("model"),
            "families": bundle.families,
            "summary": bundle.metrics.get("summary"),
        }
        copy = self._folder(name) / "bundles" / record["bundle"]
        while True:
            versions = _numbers(records)
            for version in versions:
                if (other := _read(records, version))["checksum"] == record["checksum"]:
                    if other["bundle"] != record["bundle"]:
                        storage.remove(copy)
                    return version
            if not (copy / storage.MANIFEST).exists():
                with storage.staged(copy) as stage:
                    shutil.copytree(bundle.folder, stage, dirs_exist_ok=True)
            if _create(records, version := max(versions, default=0) + 1, record):
                return version

    def history(self, name: str) -> list[int]:
        """The promoted version, then those that rollbacks would lead to."""
        return self._history(name)[1][::-1]

    def promoted(self, name: str) -> int | None:
        return next(iter(self.history(name)), None)

    def promote(self, name: str, version: int) -> None:
        check_servable(f"{name}@{version}", Bundle.open(self.place(name, version)))
        self._amend(name, lambda history: history if history[-1:] == [version] else [*history, version])

    def rollback(self, name: str) -> int:
        """Undoes the last promotion, and returns the version that is now promoted."""

        def undo(history: list[int]) -> list[int]:
            if len(history) < 2:
                raise RxnError(f"{name} has no earlier promoted version to go back to")
            return history[:-1]

        self.known(name)
        return self._amend(name, undo)[-1]

    def locate(self, reference: Place) -> tuple[str, UPath]:
        """A model's label and place. NAME alone is its promoted version, or the newest if none is."""
        place = storage.location(reference)
        match = _REFERENCE.fullmatch(reference) if isinstance(reference, str) else None
        if not match or (place.exists() and not self.versions(match[1])):
            return place.name, place
        name = match[1]
        if _is_bundle(place):
            raise RxnError(f"{reference} is both a folder and a registered model: write ./{reference}, or {name}@N")
        version = int(match[2]) if match[2] else self.promoted(name) or self.known(name)[-1]
        return f"{name}@{version}", self.place(name, version)

    def resolve(self, reference: Place) -> tuple[str, Bundle]:
        """The label and bundle of a path, an s3:// URL, NAME or NAME@VERSION."""
        label, place = self.locate(reference)
        return label, Bundle.open(place)

    def _folder(self, name: str) -> UPath:
        check_name(name)
        return self.root / name

    def known(self, name: str) -> list[int]:
        """The versions of a model that must have some."""
        if versions := self.versions(name):
            return versions
        raise RxnError(f"There is no model {name}: the registry at {self.root} has {', '.join(self.names()) or 'none'}")

    def _history(self, name: str) -> tuple[int, list[int]]:
        records = self._folder(name) / "promotions"
        newest = max(_numbers(records), default=0)
        return newest, _read(records, newest)["history"] if newest else []

    def _amend(self, name: str, change: Callable[[list[int]], list[int]]) -> list[int]:
        while True:
            newest, history = self._history(name)
            changed = change(history)
            if changed == history or _create(self._folder(name) / "promotions", newest + 1, {"history": changed}):
                return changed


def resolve(reference: Place) -> tuple[str, Bundle]:
    return Registry().resolve(reference)


def _is_bundle(place: UPath) -> bool:
    return (place / storage.MANIFEST).is_file() and (place / "metrics.json").is_file()


def _checksum(folder: Path) -> str:
    parts = []
    for path in sorted(p for p in folder.rglob("*") if p.is_file()):
        with path.open("rb") as file:
            parts.append((path.relative_to(folder).as_posix(), hashlib.file_digest(file, "sha256").hexdigest()))
    return storage.digest(parts)


def _listing(folder: UPath) -> list[str]:
    folder.fs.invalidate_cache()  # s3fs remembers listings, and other processes write here
    try:
        return [path.rstrip("/").rpartition("/")[2] for path in folder.fs.ls(folder.path, detail=False)]
    except FileNotFoundError:
        return []


def _numbers(records: UPath) -> list[int]:
    return sorted(int(match[1]) for name in _listing(records) if (match := re.fullmatch(r"(\d+)\.json", name)))


def _read(records: UPath, number: int) -> dict[str, Any]:
    record = storage.read_json(records / f"{number}.json")
    if record["format_version"] > FORMAT_VERSION:
        raise RxnError(
            f"{records.parent} has format version {record['format_version']}, and this rxnpkg reads up to "
            f"version {FORMAT_VERSION}: upgrade rxnpkg"
        )
    return record


def _create(records: UPath, number: int, record: dict[str, Any]) -> bool:
    """Writes a whole record at once, unless another writer has taken its number."""
    path = records / f"{number}.json"
    content = json.dumps({"format_version": FORMAT_VERSION, **record}, indent=1).encode()
    try:
        if storage.is_local(path):
            records.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".staging-", dir=records.path) as temporary:
                (draft := Path(temporary, path.name)).write_bytes(content)
                os.link(draft, path.path)
        else:
            path.fs.pipe_file(path.path, content, mode="create")  # S3's If-None-Match
    except OSError:  # s3fs reports a failed precondition as an invalid argument
        if number in _numbers(records):
            return False
        raise
    return True
