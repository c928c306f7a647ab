"""`rxn run`: the steps of a recipe, whose every mistake is found before the first one starts."""

import itertools
import logging
import re
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from rxnpkg import storage
from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.cluster import resources, runtime
from rxnpkg.errors import RxnError
from rxnpkg.models import catalog
from rxnpkg.settings.base import Settings
from rxnpkg.settings.data import Prepare
from rxnpkg.settings.recipes import Recipe, Run
from rxnpkg.settings.training import Learning, Train, Tune
from rxnpkg.verbs import VERBS

log = logging.getLogger(__name__)

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_STEPS = [verb for verb in VERBS if verb not in ("demo", "run", "serve")]

Step = tuple[str, Settings]


def run(settings: Run) -> Iterator[tuple[str, Any]]:
    """Each step's verb and result, as it finishes. A step that an earlier run finished is not done again."""
    steps = read(settings.recipe, settings.set)
    if not settings.check and any(isinstance(step, Tune) for _, step in steps):
        runtime.connect(dashboard=True)  # before an earlier step starts the cluster without one
    for _, step in steps:
        if isinstance(step, Learning) and not settings.check:
            resources.plan(step.workers, step.gpus)
    log.info("%s has %d valid steps", settings.recipe, len(steps))
    for number, (verb, step) in enumerate([] if settings.check else steps, 1):
        log.info("Step %d of %d: %s", number, len(steps), verb)
        yield verb, VERBS[verb].run(step)


def read(place: str, given: Mapping[str, Any]) -> list[Step]:
    try:
        content = yaml.safe_load(storage.location(place).read_bytes())
    except yaml.YAMLError as error:
        raise RxnError(f"{place} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise RxnError(f"{place} is not a recipe: it has no `steps`")
    recipe = Recipe.of(**{str(key): value for key, value in content.items()})
    if unknown := set(given) - set(recipe.variables):
        raise RxnError(f"{place} has no variable {min(unknown)!r}, only: {', '.join(recipe.variables)}")
    variables = recipe.variables | dict(given)
    if unset := [name for name, value in variables.items() if value is None]:
        raise RxnError(f"{place} needs {' '.join(f'--set {name}=...' for name in unset)}")

    steps = []
    for number, step in enumerate(recipe.steps, 1):
        try:
            steps += _expand(step, variables)
        except RxnError as error:
            raise RxnError(f"{place}, step {number}: {error}") from None
    return steps


def _expand(step: dict[str, dict[str, Any]], variables: dict[str, Any]) -> list[Step]:
    verbs = [key for key in step if key != "each"]
    if len(verbs) != 1 or verbs[0] not in _STEPS:
        raise RxnError(f"a step has one verb out of {', '.join(_STEPS)}, not {', '.join(verbs) or 'none'}")
    (verb,), each = verbs, _fill(step.get("each", {}), variables)
    steps = []
    for values in itertools.product(*(v if isinstance(v, list) else [v] for v in each.values())):
        settings = VERBS[verb].settings.of(**_fill(step[verb], variables | dict(zip(each, values, strict=True))))
        if isinstance(settings, Prepare):
            chemistry = Chemistry.load(settings.family)
            for family in settings.family:
                chemistry.family(family)
        elif isinstance(settings, Train):
            catalog.create(settings.task, settings.model or "ensemble", settings.option, Chemistry.load())
        elif isinstance(settings, Tune):
            for model in settings.model:
                catalog.model_class(settings.task, model)
        steps.append((verb, settings))
    return steps


def _fill(value: Any, variables: dict[str, Any]) -> Any:
    """Puts the variables in. One that stands alone keeps its type, such as a list's."""

    def look_up(match: re.Match[str]) -> Any:
        if match[1] not in variables:
            raise RxnError(f"there is no variable {match[1]!r}")
        return variables[match[1]]

    if isinstance(value, dict):
        return {str(key): _fill(item, variables) for key, item in value.items()}
    if isinstance(value, list):
        return [_fill(item, variables) for item in value]
    if not isinstance(value, str):
        return value
    if alone := _VARIABLE.fullmatch(value):
        return look_up(alone)
    return _VARIABLE.sub(lambda match: str(look_up(match)), value)
