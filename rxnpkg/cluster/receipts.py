"""What a manifest does for a folder, for a single file: it lets the same command find its work done."""

from contextlib import suppress
from typing import Any

from rxnpkg import storage


class Receipt:
    """Kept under RXN_HOME. Without one, a command only refuses to replace the file, so it need not be writable."""

    def __init__(self, out: str) -> None:
        self._target = storage.location(out)
        self._place = storage.home() / "runs" / "receipts" / f"{storage.digest(str(self._target))}.json"

    def read(self) -> dict[str, Any] | None:
        """The `key` and `result` of the run that wrote the file, if it is still as that run left it."""
        with suppress(OSError):
            kept = storage.read_json(self._place)
            if self._target.is_file() and kept["content"] == storage.content_hash(self._target):
                return kept
        return None

    def write(self, key: str, result: dict[str, Any]) -> None:
        with suppress(OSError), storage.replacing(self._place) as file:
            storage.write_json(file, {"key": key, "content": storage.content_hash(self._target), "result": result})
