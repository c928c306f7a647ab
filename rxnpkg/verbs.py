"""Every verb's settings and the function that runs it, for the command line, the Python API and recipes.

Both are named rather than imported, so that a verb pays only for the libraries it needs.
"""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rxnpkg.settings.base import Settings


@dataclass(frozen=True)
class Verb:
    _settings: str
    _runner: str

    @property
    def settings(self) -> "type[Settings]":
        return resolve_name(f"rxnpkg.settings.{self._settings}")

    def run(self, settings: "Settings") -> Any:
        return resolve_name(f"rxnpkg.{self._runner}")(settings)

    def __call__(self, **values: Any) -> Any:
        return self.run(self.settings.of(**values))


VERBS = {
    "demo": Verb("training:Demo", "cli.demo:run"),
    "fetch": Verb("data:Fetch", "data.public:run"),
    "prepare": Verb("data:Prepare", "cluster.prepare:run"),
    "train": Verb("training:Train", "cluster.train:run"),
    "pretrain": Verb("training:Pretrain", "cluster.pretrain:run"),
    "tune": Verb("training:Tune", "cluster.tune:run"),
    "select": Verb("selection:Select", "fitting.selection:run"),
    "evaluate": Verb("training:Evaluate", "cluster.evaluate:run"),
    "predict": Verb("answering:Predict", "cluster.scoring:run"),
    "plate": Verb("answering:Plate", "inference.commands:plate"),
    "models": Verb("answering:Models", "inference.commands:models"),
    "serve": Verb("answering:Serve", "serving.launch:run"),
    "run": Verb("recipes:Run", "cluster.recipes:run"),
}
