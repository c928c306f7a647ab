"""A dense layer on a sparse fingerprint: the sum of one learnt vector for each bit that is set."""

import torch
from torch import Tensor, nn

from rxnpkg.models.networks.sparse import SparseMatrix
from rxnpkg.training.batching import Batch


class BagEncoder(nn.Module):
    def __init__(self, buckets: int, width: int, dropout: float) -> None:
        super().__init__()
        self.vectors = nn.Parameter(torch.randn(buckets, width) * 0.02)
        self.norm = nn.LayerNorm(width)
        self.dropout = dropout
        self.size = width

    def forward(self, batch: Batch) -> Tensor:
        """[reactions, size]"""
        row, bucket = torch.repeat_interleave(batch["bit_counts"]), batch["bits"] % len(self.vectors)
        if self.training:
            kept = torch.rand(len(row), device=row.device) >= self.dropout
            row, bucket = row[kept], bucket[kept]
        bits = SparseMatrix(row, bucket, torch.ones_like(row), (len(batch["bit_counts"]), len(self.vectors)))
        return self.norm(bits @ self.vectors).relu()
