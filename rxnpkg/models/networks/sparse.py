"""The product of a constant sparse matrix and a dense one that needs a gradient."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


class SparseMatrix:
    """`embedding_bag` is torch's fastest such product, and its transpose beats its own backward pass."""

    def __init__(self, rows: Tensor, columns: Tensor, values: Tensor, shape: tuple[int, int]) -> None:
        self._entries, self._shape = (rows, columns, values), shape
        self._layouts: dict[bool, tuple[Tensor, Tensor, Tensor]] = {}

    def __matmul__(self, x: Tensor) -> Tensor:
        return _SparseProduct.apply(self, x)

    def times(self, x: Tensor, transposed: bool = False) -> Tensor:
        if transposed not in self._layouts:
            rows, columns, values = self._entries
            rows, columns = (columns, rows) if transposed else (rows, columns)
            order = rows.argsort(stable=True)
            counts = torch.bincount(rows, minlength=self._shape[transposed])
            self._layouts[transposed] = columns[order], counts.cumsum(0) - counts, values[order]
        columns, starts, values = self._layouts[transposed]
        return F.embedding_bag(columns, x.contiguous(), starts, mode="sum", per_sample_weights=values.to(x.dtype))


class _SparseProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: SparseMatrix, x: Tensor) -> Tensor:
        ctx.matrix = matrix
        return matrix.times(x.detach())

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:  # type: ignore[override]
        return None, ctx.matrix.times(gradient, transposed=True)
