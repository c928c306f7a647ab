"""Message passing that works out each distinct atom environment of a batch once.

After k layers, an atom's state depends only on what lies within k bonds of it. A product repeats most of its
substrates' environments, and every benzene ring repeats the others', so a layer has far fewer states than atoms.
They are found by colour refinement (Weisfeiler and Leman 1968), and the result is that of the plain layer.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from rxnpkg.models.networks.sparse import SparseMatrix
from rxnpkg.training.batching import BOND_KINDS, Batch

# Matrices are filled up to a multiple of this with rows that no atom reads. A CPU compiles a bfloat16 kernel for each
# new shape, which takes three times as long as running it.
_ROWS = 32


def distinct(keys: Tensor) -> tuple[Tensor, Tensor]:
    """The position of one item for each distinct key, and each item's number among those."""
    values, number = torch.unique(keys, return_inverse=True)
    return torch.empty_like(values).scatter_(0, number, torch.arange(len(keys), device=keys.device)), number


class Environments:
    """The environments of a batch's atoms, which `grow` by a bond for each layer."""

    def __init__(self, of_atom: Tensor, batch: Batch, mean: bool = False) -> None:
        self.of_atom = of_atom
        (self._source, self._target), self._kind = batch["edge_index"], batch["edge_kind"]
        alike = self._target * BOND_KINDS + self._kind
        self._share = 1 / torch.bincount(alike)[alike] if mean else torch.ones_like(alike)

    def grow(self, h: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        """For each wider environment: which of the present ones is at its centre, and its message.

        `h` is [present environments, in], and `weights` [kinds, in, out]. A message is the sum over bond kinds r of
        the sum or mean of W_r h_j over the neighbours j by a bond of that kind.
        """
        before = self.of_atom
        sent = self._kind * len(h) + before[self._source]
        atoms, self.of_atom = distinct(_scrambled(-1 - before).index_add_(0, self._target, _scrambled(sent)))
        receiver = self.of_atom[self._target]
        heard = (atoms[receiver] == self._target).nonzero()[:, 0]

        # Only the (kind, environment) pairs that occur are multiplied.
        pairs, pair = torch.unique(sent[heard], return_inverse=True)
        counts = torch.bincount(pairs // len(h), minlength=BOND_KINDS)
        spare = -counts % _ROWS
        place = torch.arange(len(pairs), device=h.device) + (spare.cumsum(0) - spare)[pairs // len(h)]
        sizes = (counts + spare).tolist()
        senders = h.index_select(0, pairs.new_zeros(sum(sizes)).scatter_(0, place, pairs % len(h)))
        messages = torch.cat([part @ weight for part, weight in zip(senders.split(sizes), weights, strict=True)])
        centres = F.pad(before[atoms], (0, -len(atoms) % _ROWS))
        deliver = SparseMatrix(receiver[heard], place[pair], self._share[heard], (len(centres), len(messages)))
        return centres, deliver @ messages


def _scrambled(numbers: Tensor) -> Tensor:
    """64 random-looking bits for each, so that two different sets of them all but never have the same sum."""
    for odd in (0x5851F42D4C957F2D, 0x2545F4914F6CDD1D, 0x369DEA0F31A53F85):
        numbers = (numbers + 1) * odd
        numbers ^= (numbers >> 32) & 0xFFFFFFFF
    return numbers
