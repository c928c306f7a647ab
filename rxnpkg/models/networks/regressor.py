"""The combining module of Zhang et al. (2025): a reaction's vector and its conditions, through dense layers."""

import torch
from torch import Tensor, nn

from rxnpkg.training.batching import Batch
from rxnpkg.training.job import Network


class Regressor(Network):
    """A batch's row is one reaction under several conditions, so that it is encoded once for all of them.

    `conditions` [rows, trials * inputs] and `measured` [rows, trials] are padded, and `inputs` counts a
    leading one, so that it is never zero.
    """

    def __init__(self, encoder: nn.Module, inputs: int, width: int, dropout: float, mean: float, spread: float) -> None:
        super().__init__()
        self.encoder = encoder
        self.spread = spread
        self.reaction = nn.Sequential(nn.Dropout(dropout), nn.Linear(int(encoder.size), width))  # type: ignore[arg-type]
        self.conditions = nn.Linear(inputs, width, bias=False)
        nn.init.normal_(self.conditions.weight, std=0.3)
        last = nn.Linear(width, 1)
        # Training starts from the mean.
        nn.init.zeros_(last.weight)
        nn.init.constant_(last.bias, float(torch.logit(torch.tensor(mean / 100), eps=0.01)))
        layers = [(nn.GELU(), nn.Dropout(dropout), nn.Linear(width, width)) for _ in range(2)]
        self.head = nn.Sequential(*layers[0], *layers[1], nn.GELU(), last)

    def encode(self, batch: Batch) -> Tensor:
        """[rows, width]"""
        return self.reaction(self.encoder(batch))

    def combine(self, encoded: Tensor, conditions: Tensor) -> Tensor:
        """[..., width] and [..., inputs] -> [...] percent"""
        return 100 * self.head(encoded + self.conditions(conditions)).float().sigmoid()[..., 0]

    def forward(self, batch: Batch) -> Tensor:
        """[rows, trials]"""
        conditions = batch["conditions"].unflatten(1, (-1, self.conditions.in_features))
        return self.combine(self.encode(batch)[:, None], conditions)

    def loss(self, batch: Batch) -> Tensor:
        return (((self(batch) - batch["measured"]) / self.spread).square() * batch["measured_mask"]).sum(1)

    def to_score(self, batch: Batch) -> Tensor:
        """[rows] sums of squared errors"""
        return self.loss(batch) * self.spread**2
