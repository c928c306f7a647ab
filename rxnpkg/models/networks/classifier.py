"""The head and loss of Ryou et al. 2020: a two-layer perceptron, and sigmoid cross-entropy over all bins."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rxnpkg.training.batching import Batch
from rxnpkg.training.job import Network

NOT_RECORDED = 2  # in place of 0 or 1, for the bins of a role that a row says nothing about


class Classifier(Network):
    def __init__(self, encoder: nn.Module, width: int, frequencies: np.ndarray, dropout: float) -> None:
        super().__init__()
        self.encoder = encoder
        output = nn.Linear(width, len(frequencies))
        # Starting from the frequencies spares the first epoch the job of finding them.
        output.bias.data = torch.tensor(frequencies, dtype=torch.float32).logit(1e-4)
        size: int = encoder.size  # type: ignore[assignment]
        self.head = nn.Sequential(nn.Dropout(dropout), nn.Linear(size, width), nn.ReLU(), nn.Dropout(dropout), output)

    def forward(self, batch: Batch) -> Tensor:
        """[reactions, bins] logits"""
        return self.head(self.encoder(batch))

    def loss(self, batch: Batch) -> Tensor:
        return bin_loss(self(batch), batch["bins"])


def bin_loss(logits: Tensor, bins: Tensor) -> Tensor:
    losses = F.binary_cross_entropy_with_logits(logits.float(), (bins == 1).float(), reduction="none")
    return (losses * (bins != NOT_RECORDED)).sum(dim=1)
