"""Models by task and short name. Each loads on first use, since torch takes seconds to import."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.errors import RxnError
from rxnpkg.models import conditions, yields
from rxnpkg.models.base import Model

_MODELS = {"conditions": conditions.MODELS, "yield": yields.MODELS}


def names(task: str) -> list[str]:
    return list(_MODELS[task])


def model_class(task: str, name: str) -> type[Model]:
    if name not in _MODELS[task]:
        raise RxnError(f"There is no {task} model called {name!r}: choose from {', '.join(names(task))}")
    return resolve_name(_MODELS[task][name][0])


def create(task: str, name: str, options: Mapping[str, Any], chemistry: Chemistry) -> Any:
    """An untrained model. `options` go over the ones that its name implies."""
    kind = model_class(task, name)
    return kind(kind.Options.of(**{**_MODELS[task][name][1], **options}), chemistry)
