"""Neural fingerprints (Duvenaud et al. 2015).

h_i <- sigmoid(H_degree(i) (h_i + sum of neighbours' h_j));  readout: sum over layers and atoms of softmax(W h_i)
"""

import torch
from torch import Tensor, nn
from torch_geometric.nn import SimpleConv

from rxnpkg.models.networks.encoder import GraphNetwork
from rxnpkg.training.batching import Batch

MAX_DEGREE = 6


class NFP(GraphNetwork):
    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.neighbourhood = SimpleConv(aggr="sum", combine_root="sum")
        # The sigmoid flattens signals fourfold, so the weights start larger to make up for it.
        self.hidden = nn.Parameter(torch.randn(depth, MAX_DEGREE + 1, width, width) * 2 / width**0.5)
        self.outputs = nn.ModuleList(nn.Linear(width, width) for _ in range(depth))

    def forward(self, h: Tensor, batch: Batch) -> Tensor:
        """Each atom's contribution to the fingerprint."""
        degree = torch.bincount(batch["edge_index"][1], minlength=len(h)).clamp(max=MAX_DEGREE)
        order = degree.argsort(stable=True)
        sizes, back = torch.bincount(degree, minlength=MAX_DEGREE + 1).tolist(), order.argsort()
        fingerprint = torch.zeros_like(h)
        for by_degree, output in zip(self.hidden, self.outputs, strict=True):
            groups = self.neighbourhood(h, batch["edge_index"]).index_select(0, order).split(sizes)
            mixed = torch.cat([group @ weight for group, weight in zip(groups, by_degree, strict=True)])
            h = mixed.index_select(0, back).sigmoid() - 0.5  # centred, or sums of neighbours saturate it
            fingerprint = fingerprint + output(8 * h).softmax(dim=1)
        return fingerprint
