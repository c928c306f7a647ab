"""Messages with one weight matrix for each kind of bond, which four of the encoders are built on."""

import torch
from torch import Tensor

from rxnpkg.models.networks.sparse import SparseMatrix
from rxnpkg.training.batching import BOND_KINDS


class Relations:
    """m_i = sum over kinds r of W_r (sum or mean of h_j over i's neighbours by a bond of kind r).

    Most atoms have bonds of only one or two kinds, so only the (kind, atom) pairs that exist are multiplied.
    """

    def __init__(self, edge_index: Tensor, edge_kind: Tensor, atoms: int, mean: bool = False) -> None:
        source, target = edge_index
        pairs, pair_of_edge, sizes = torch.unique(edge_kind * atoms + target, return_inverse=True, return_counts=True)
        share = 1 / sizes[pair_of_edge] if mean else torch.ones_like(source)
        each = torch.arange(len(pairs), device=pairs.device)
        self._collect = SparseMatrix(pair_of_edge, source, share, (len(pairs), atoms))
        self._deliver = SparseMatrix(pairs % atoms, each, torch.ones_like(each), (atoms, len(pairs)))
        self._per_kind = torch.bincount(pairs // atoms, minlength=BOND_KINDS).tolist()

    def __call__(self, h: Tensor, weights: Tensor) -> Tensor:
        """[atoms, in], [kinds, in, out] -> [atoms, out]"""
        collected = (self._collect @ h).split(self._per_kind)
        messages = torch.cat([part @ weight for part, weight in zip(collected, weights, strict=True)])
        return self._deliver @ messages
