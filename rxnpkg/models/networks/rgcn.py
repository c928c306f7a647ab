"""Relational graph convolution (Schlichtkrull et al. 2017).

h_i <- relu(W_0 h_i + sum over bond kinds r of W_r mean(h_j, j in N_r(i)))
"""

import torch
from torch import Tensor, nn

from rxnpkg.models.networks.encoder import GraphNetwork
from rxnpkg.models.networks.relational import Relations
from rxnpkg.training.batching import BOND_KINDS, Batch


class RGCNLayer(nn.Module):
    """PyG's `RGCNConv`, on the batch's shared `Relations`."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(BOND_KINDS, width, width) / width**0.5)
        self.root = nn.Linear(width, width)

    def forward(self, h: Tensor, relations: Relations) -> Tensor:
        return self.root(h).add_(relations(h, self.weight))


class RGCN(GraphNetwork):
    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(RGCNLayer(width) for _ in range(depth))

    def forward(self, h: Tensor, batch: Batch) -> Tensor:
        relations = Relations(batch["edge_index"], batch["edge_kind"], len(h), mean=True)
        for layer in self.layers:
            h = layer(h, relations).relu_()
        return h
