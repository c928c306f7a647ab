"""Relational graph convolution (Schlichtkrull et al. 2017).

h_i <- relu(W_0 h_i + sum over bond kinds r of W_r mean(h_j, j in N_r(i)))
"""

import torch
from torch import Tensor, nn

from rxnpkg.models.networks.encoder import SharedNetwork
from rxnpkg.models.networks.environments import Environments
from rxnpkg.training.batching import BOND_KINDS


class RGCNLayer(nn.Module):
    """PyG's `RGCNConv`, on each distinct environment."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(BOND_KINDS, width, width) / width**0.5)
        self.root = nn.Linear(width, width)

    def forward(self, h: Tensor, environments: Environments) -> Tensor:
        centres, messages = environments.grow(h, self.weight)
        return self.root(h).index_select(0, centres).add_(messages)


class RGCN(SharedNetwork):
    mean = True

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(RGCNLayer(width) for _ in range(depth))

    def steps(self, h: Tensor, environments: Environments) -> Tensor:
        for layer in self.layers:
            h = layer(h, environments).relu_()
        return h
