"""Public sets: downloaded, checked and stored as tables with the usual headers."""

from typing import Any


def __getattr__(name: str) -> Any:
    if name != "run":
        raise AttributeError(name)
    from rxnpkg.data.public.fetch import run

    return run
