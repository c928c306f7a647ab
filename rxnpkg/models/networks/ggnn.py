"""Gated graph network (Li et al. 2016), with one set of weights for all steps.

h_i <- GRU(sum over neighbours j of A_kind(ij) h_j, h_i);  readout: sum of sigmoid(f(h_i, x_i)) * g(h_i, x_i)
"""

import torch
from torch import Tensor, nn

from rxnpkg.models.networks.encoder import SharedNetwork
from rxnpkg.models.networks.environments import Environments
from rxnpkg.training.batching import BOND_KINDS, Batch


class GatedSteps(SharedNetwork):
    """Steps of typed messages and a GRU. Subclasses say where the matrices come from."""

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.depth = depth
        self.update = nn.GRUCell(width, width)

    def matrices(self) -> Tensor:
        """[kinds, width, width]"""
        raise NotImplementedError

    def steps(self, h: Tensor, environments: Environments) -> Tensor:
        matrices = self.matrices()
        for _ in range(self.depth):
            centres, messages = environments.grow(h, matrices)
            h = self.update(messages, h.index_select(0, centres))
        return h


class GGNN(GatedSteps):
    def __init__(self, width: int, depth: int) -> None:
        super().__init__(width, depth)
        self.weight = nn.Parameter(torch.randn(BOND_KINDS, width, width) / width**0.5)
        self.gated = nn.Sequential(nn.Linear(2 * width, 2 * width), nn.GLU())

    def matrices(self) -> Tensor:
        return self.weight

    def readout(self, states: Tensor, embedded: Tensor, batch: Batch) -> Tensor:
        return super().readout(self.gated(torch.cat([states, embedded], dim=1)), embedded, batch)
