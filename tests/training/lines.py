"""A small regression job on generated points."""

import numpy as np
import pyarrow as pa
import torch

from rxnpkg.training.batching import matrix_column
from rxnpkg.training.job import Job, Network


class Line(Network):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(3, 1)

    def forward(self, batch):
        with torch.autocast("cpu", enabled=False):  # bfloat16's rounding would hide a row that was lost or doubled
            return self.linear(batch["x"])[:, 0]

    def loss(self, batch):
        return (self(batch) - batch["y"]) ** 2


def job(**changes):
    """65 rows at batch size 64 and 7 validation rows, which divide among neither batches nor workers."""
    x = np.random.default_rng(0).normal(size=(72, 3))
    table = pa.table({"x": matrix_column(x), "y": x @ [1, -2, 0.5]})
    torch.manual_seed(0)
    settings = {"epochs": 6, "batch_size": 64, "learning_rate": 0.1} | changes
    return Job("line", Line(), table[:65], table[65:], **settings)
