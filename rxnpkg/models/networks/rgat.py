"""Relational graph attention (Velickovic et al. 2018; Busbridge et al. 2019), softmax across bond kinds.

a_ij = softmax_j(leaky_relu(q . W_r h_i + k . W_r h_j));  h_i <- mean over heads of sum_j a_ij W_r h_j
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.utils import add_self_loops, softmax

from rxnpkg.models.networks.encoder import GraphNetwork, add_up
from rxnpkg.training.batching import BOND_KINDS, Batch

HEADS = 3
KINDS = BOND_KINDS + 1  # an atom attends to itself too


class RGATLayer(nn.Module):
    """PyG's `RGATConv`, without its copy of a weight matrix for every edge."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(KINDS, width, HEADS * width) * (2 * HEADS / width) ** 0.5)
        self.q = nn.Parameter(torch.randn(HEADS * width, HEADS) / width)
        self.k = nn.Parameter(torch.randn(HEADS * width, HEADS) / width)
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, h: Tensor, edge_index: Tensor, kind: Tensor) -> Tensor:
        """Edges come sorted by kind."""
        source, target = edge_index
        queries, keys = h @ (self.weight @ self.q), h @ (self.weight @ self.k)  # [kinds, atoms, heads]
        scores = F.leaky_relu(queries[kind, target] + keys[kind, source], 0.2)
        attention = softmax(scores.float(), target, num_nodes=len(h))
        by_kind = h.index_select(0, source).split(torch.bincount(kind, minlength=KINDS).tolist())
        values = torch.cat([part @ weight for part, weight in zip(by_kind, self.weight, strict=True)])
        messages = (values.view(len(kind), HEADS, -1) * attention[:, :, None]).mean(dim=1)
        return add_up(messages, target, len(h)) + self.bias


class RGAT(GraphNetwork):
    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(RGATLayer(width) for _ in range(depth))

    def forward(self, h: Tensor, batch: Batch) -> Tensor:
        edges, kind = add_self_loops(batch["edge_index"], batch["edge_kind"], BOND_KINDS, num_nodes=len(h))
        kind, order = kind.sort(stable=True)
        for layer in self.layers:
            h = F.elu(layer(h, edges[:, order], kind))
        return h
