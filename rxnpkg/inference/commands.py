"""`rxn plate` and `rxn models`."""

import logging
import re
from typing import Any

from rxnpkg.inference import export
from rxnpkg.inference.constraints import with_files_read
from rxnpkg.inference.plates import Plate
from rxnpkg.inference.predictor import load
from rxnpkg.inference.registry import Registry
from rxnpkg.settings import answering

log = logging.getLogger(__name__)


def plate(settings: answering.Plate) -> Plate:
    out = export.output(settings.out, export.PLATE_FORMATS, settings.overwrite) if settings.out else None
    stock, exclude = with_files_read(settings.stock), with_files_read(settings.exclude)
    result = load(*settings.models).plate(settings.reaction, settings.wells, stock, exclude)
    if out:
        target, ending = out
        with export.writing(target) as stream:
            export.write_plate(result, ending, stream)
        log.info("Wrote %s", target)
    return result


def models(settings: answering.Models) -> list[dict[str, Any]]:
    """The versions that the action concerns. Those of `show` come with their `place`."""
    registry = Registry()
    if not settings.name:
        return [_entry(registry, name, v) for name in registry.names() for v in registry.versions(name)]
    name, version = settings.name, None
    if settings.action in ("show", "promote") and (match := re.fullmatch(r"(.+)@([0-9]{1,9})", name)):
        name, version = match[1], int(match[2])

    if settings.action == "show":
        version = registry.promoted(name) or registry.known(name)[-1] if version is None else version
        return [_entry(registry, name, version) | {"place": str(registry.place(name, version))}]
    if settings.bundle:
        version = registry.add(name, settings.bundle)
    if settings.action == "rollback":
        version = registry.rollback(name)
    elif version is None:
        version = registry.known(name)[-1]
    if settings.action == "promote" or settings.promote:
        registry.promote(name, version)
    return [_entry(registry, name, version)]


def _entry(registry: Registry, name: str, version: int) -> dict[str, Any]:
    record = registry.record(name, version)
    about = {key: record[key] for key in ("task", "model", "families", "added", "summary")}
    return {"name": name, "version": version, "promoted": registry.promoted(name) == version, **about}
