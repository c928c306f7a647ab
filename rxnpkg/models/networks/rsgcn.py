"""Renormalized spectral graph convolution (Kipf and Welling 2017).

H <- relu(D^-1/2 (A + I) D^-1/2 H W), with dropout between layers.
"""

from torch import Tensor, nn
from torch_geometric.nn import GCNConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from rxnpkg.models.networks.encoder import GraphNetwork
from rxnpkg.training.batching import Batch


class RSGCN(GraphNetwork):
    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(GCNConv(width, width, normalize=False) for _ in range(depth))
        self.dropout = nn.Dropout(0.5)

    def forward(self, h: Tensor, batch: Batch) -> Tensor:
        edges, weights = gcn_norm(batch["edge_index"], num_nodes=len(h))
        for number, layer in enumerate(self.layers):
            h = layer(self.dropout(h) if number else h, edges, weights).relu()
        return h
