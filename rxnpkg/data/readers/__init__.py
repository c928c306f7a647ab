"""Readers: one file a format, and `rows`, which turns any of them into `schema.RAW` rows."""

from typing import Any


def __getattr__(name: str) -> Any:
    if name not in ("read_rows", "read_with_originals", "from_records"):
        raise AttributeError(name)
    from rxnpkg.data.readers import rows

    return getattr(rows, name)
