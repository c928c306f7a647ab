"""Message passing with an edge network and a set2set readout (Gilmer et al. 2017).

h_i <- GRU(sum over neighbours j of A(e_ij) h_j, h_i), where the network A maps a bond to a matrix.
"""

import torch
from torch import Tensor, nn
from torch_geometric.nn import Set2Set

from rxnpkg.models.networks.ggnn import GatedSteps
from rxnpkg.training.batching import BOND_KINDS, Batch


class MPNN(GatedSteps):
    def __init__(self, width: int, depth: int) -> None:
        super().__init__(width, depth)
        self.width = width
        self.edge_network = nn.Sequential(nn.Linear(BOND_KINDS, 16), nn.ReLU(), nn.Linear(16, width * width))
        self.set2set = Set2Set(width, processing_steps=3)
        self.output = nn.Linear(2 * width, width)

    def matrices(self) -> Tensor:
        # A bond's features are its kind, so A runs on the four kinds instead of on every bond.
        kinds = torch.eye(BOND_KINDS, device=self.output.weight.device)
        return self.edge_network(kinds).view(BOND_KINDS, self.width, self.width)

    def readout(self, states: Tensor, embedded: Tensor, batch: Batch) -> Tensor:
        with torch.autocast(states.device.type, enabled=False):
            return self.output(self.set2set(states.float(), batch["molecule_of_atom"]))
