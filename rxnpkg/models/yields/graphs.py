"""Any of the graph networks as a yield regressor."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rxnpkg.models.base import Context
from rxnpkg.models.networks.encoder import GraphEncoder
from rxnpkg.models.neural import GraphEncoding
from rxnpkg.models.yields.neural import Head, NeuralRegressor
from rxnpkg.models.yields.trials import Trials


class GraphRegressor(NeuralRegressor):
    class Options(Head, GraphEncoding):
        pass

    @classmethod
    def inherit(cls, manifest: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in manifest["options"].items() if name in ("width", "depth", "atoms")}

    @property
    def features(self) -> tuple[str, ...]:
        return ("graphs",)

    def encoder(self) -> GraphEncoder:
        return GraphEncoder(self.options.encoder, self.options.width, self.options.depth, self.options.atoms)

    def prepare(self, train: Trials, context: Context) -> None:
        self.start(context)
        if context.pretrained:
            self.take_encoder(Path(context.pretrained))

    def encoded(self, trials: Trials, rng: np.random.Generator | None = None) -> pa.Table:
        return trials.reactions["atoms", "bonds"][trials.reaction].to_arrow()
