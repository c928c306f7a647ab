"""Messages with one weight matrix for each kind of bond, which four of the encoders are built on."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from rxnpkg.training.batching import BOND_KINDS


class _SparseMatrix:
    """A constant sparse matrix. `embedding_bag` is torch's fastest product with one, on CPUs and GPUs."""

    def __init__(self, rows: Tensor, columns: Tensor, values: Tensor, shape: tuple[int, int]) -> None:
        self._entries, self._shape = (rows, columns, values), shape
        self._layouts: dict[bool, tuple[Tensor, Tensor, Tensor]] = {}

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
    def forward(ctx: Any, matrix: _SparseMatrix, x: Tensor) -> Tensor:
        ctx.matrix = matrix
        return matrix.times(x.detach())

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:  # type: ignore[override]
        return None, ctx.matrix.times(gradient, transposed=True)


class Relations:
    """m_i = sum over kinds r of W_r (sum or mean of h_j over i's neighbours by a bond of kind r).

    Most atoms have bonds of only one or two kinds, so only the (kind, atom) pairs that exist are multiplied.
    """

    def __init__(self, edge_index: Tensor, edge_kind: Tensor, atoms: int, mean: bool = False) -> None:
        source, target = edge_index
        pairs, pair_of_edge, sizes = torch.unique(
            edge_kind * atoms + target, return_inverse=True, return_counts=True
        )
        share = 1 / sizes[pair_of_edge] if mean else torch.ones_like(source)
        each = torch.arange(len(pairs), device=pairs.device)
        self._collect = _SparseMatrix(pair_of_edge, source, share, (len(pairs), atoms))
        self._deliver = _SparseMatrix(pairs % atoms, each, torch.ones_like(each), (atoms, len(pairs)))
        self._per_kind = torch.bincount(pairs // atoms, minlength=BOND_KINDS).tolist()

    def __call__(self, h: Tensor, weights: Tensor) -> Tensor:
        """[atoms, in], [kinds, in, out] -> [atoms, out]"""
        collected = _SparseProduct.apply(self._collect, h).split(self._per_kind)
        messages = torch.cat([part @ weight for part, weight in zip(collected, weights, strict=True)])
        return _SparseProduct.apply(self._deliver, messages)
