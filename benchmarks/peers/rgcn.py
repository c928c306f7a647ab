"""One epoch of an R-GCN from stock PyTorch Geometric. Prints the seconds: rgcn.py FILE WIDTH DEPTH BATCH

FILE is a JSON list of [substrates and product as one SMILES, labels]. Making the graphs is not timed.
"""

import json
import sys
import time
from pathlib import Path

import torch
from torch import nn
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import RGCNConv, global_add_pool
from torch_geometric.utils import from_smiles

WIDTH, DEPTH, BATCH = map(int, sys.argv[2:])
AROMATIC = 12  # in `from_smiles`, where single, double and triple bonds are 1, 2 and 3


class Network(nn.Module):
    def __init__(self, labels: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(119, WIDTH)
        self.layers = nn.ModuleList(RGCNConv(WIDTH, WIDTH, num_relations=4) for _ in range(DEPTH))
        self.head = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, labels))

    def forward(self, batch: Batch) -> torch.Tensor:
        h = self.embedding(batch.x)
        for layer in self.layers:
            h = layer(h, batch.edge_index, batch.edge_type).relu()
        return self.head(global_add_pool(h, batch.batch))


def graph(smiles: str, labels: list[float]) -> Data:
    whole = from_smiles(smiles)
    kind = torch.where(whole.edge_attr[:, 0] == AROMATIC, 0, whole.edge_attr[:, 0].clamp(max=3))
    return Data(x=whole.x[:, 0], edge_index=whole.edge_index, edge_type=kind, y=torch.tensor([labels]))


graphs = [graph(*row) for row in json.loads(Path(sys.argv[1]).read_text())]
network = Network(graphs[0].y.shape[1])
optimizer = torch.optim.AdamW(network.parameters())
start = time.perf_counter()
for batch in DataLoader(graphs, batch_size=BATCH, shuffle=True):
    optimizer.zero_grad()
    nn.functional.binary_cross_entropy_with_logits(network(batch), batch.y).backward()
    optimizer.step()
print(time.perf_counter() - start)
