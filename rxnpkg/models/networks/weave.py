"""Weave modules (Kearnes et al. 2016), over pairs of atoms up to two bonds apart.

atoms: A_i <- f(f(A_i), sum_j f(P_ij));  pairs: P_ij <- f(f(P_ij), f(A_i, A_j) + f(A_j, A_i))
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.utils import coalesce

from rxnpkg.models.networks.encoder import GraphNetwork, add_up
from rxnpkg.training.batching import BOND_KINDS, Batch

PAIR_WIDTH = 32


def _dense(inputs: int, outputs: int) -> nn.Module:
    layer = nn.Linear(inputs, outputs)
    nn.init.kaiming_normal_(layer.weight)
    return nn.Sequential(layer, nn.ReLU())


class WeaveModule(nn.Module):
    def __init__(self, width: int, last: bool) -> None:
        super().__init__()
        self.atom_to_atom = _dense(width, width)
        self.pair_to_atom = _dense(PAIR_WIDTH, PAIR_WIDTH)
        self.atom = _dense(width + PAIR_WIDTH, width)
        self.last = last  # whose pairs nothing reads
        if not last:
            self.atom_to_pair = nn.Linear(width, 2 * PAIR_WIDTH)
            self.pair_to_pair = _dense(PAIR_WIDTH, PAIR_WIDTH)
            self.pair = _dense(2 * PAIR_WIDTH, PAIR_WIDTH)

    def forward(self, atoms: Tensor, pairs: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
        from_pairs = add_up(self.pair_to_atom(pairs), ends[0], len(atoms)) / 4  # a typical number of pairs
        new_atoms = self.atom(torch.cat([self.atom_to_atom(atoms), from_pairs], dim=1))
        if self.last:
            return new_atoms, pairs
        # A layer on (A_i, A_j) is the sum of one on each, so it runs on atoms instead of on pairs.
        halves = self.atom_to_pair(atoms)
        (i_first, i_second), (j_first, j_second) = (halves.index_select(0, end).chunk(2, 1) for end in ends)
        from_atoms = (i_first + j_second).relu() + (j_first + i_second).relu()
        return new_atoms, self.pair(torch.cat([self.pair_to_pair(pairs), from_atoms], dim=1))


class Weave(GraphNetwork):
    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.embedding = nn.Linear(BOND_KINDS + 1, PAIR_WIDTH)
        self.layers = nn.ModuleList(WeaveModule(width, last=n == depth - 1) for n in range(depth))

    def forward(self, h: Tensor, batch: Batch) -> Tensor:
        ends, kind = near_pairs(batch["edge_index"], batch["edge_kind"], len(h))
        pairs = self.embedding(F.one_hot(kind, BOND_KINDS + 1).float())
        for layer in self.layers:
            h, pairs = layer(h, pairs, ends)
        return h


def near_pairs(edge_index: Tensor, edge_kind: Tensor, atoms: int) -> tuple[Tensor, Tensor]:
    """Ordered pairs [2, pairs] and their bond's kind, or `BOND_KINDS` for atoms two bonds apart.

    Edges come sorted by target, so the neighbours of an atom lie side by side.
    """
    neighbour, middle = edge_index
    degree = torch.bincount(middle, minlength=atoms)
    repeats = degree[middle]
    edge = torch.repeat_interleave(repeats)
    within = torch.arange(len(edge), device=edge.device) - (repeats.cumsum(0) - repeats)[edge]
    far = torch.stack([neighbour[edge], neighbour[(degree.cumsum(0) - degree)[middle[edge]] + within]])
    far = far[:, far[0] != far[1]]
    kinds = torch.cat([edge_kind, edge_kind.new_full(far.shape[1:], BOND_KINDS)])
    return coalesce(torch.cat([edge_index, far], dim=1), kinds, num_nodes=atoms, reduce="min")
