"""A reaction's vector from its molecules' graphs, with any of the graph networks."""

from pkgutil import resolve_name

import torch
from torch import Tensor, nn

from rxnpkg.training.batching import ATOM_FEATURES, SLOTS, Batch

_NETWORKS = {
    "nfp": "nfp:NFP",
    "ggnn": "ggnn:GGNN",
    "mpnn": "mpnn:MPNN",
    "weave": "weave:Weave",
    "rgat": "rgat:RGAT",
    "rgcn": "rgcn:RGCN",
    "rsgcn": "rsgcn:RSGCN",
}


def add_up(values: Tensor, group: Tensor, groups: int) -> Tensor:
    """[items, width] -> [groups, width]"""
    return values.new_zeros(groups, values.shape[1]).index_add_(0, group, values)


class GraphNetwork(nn.Module):
    """Built from `(width, depth)`. Called, it turns embedded atoms [atoms, width] into their final states."""

    def readout(self, states: Tensor, embedded: Tensor, batch: Batch) -> Tensor:
        """[molecules, width]"""
        return add_up(states, batch["molecule_of_atom"], len(batch["slot_of_molecule"]))


class GraphEncoder(nn.Module):
    """The first substrate's vector, the other substrates' sum and the product's, side by side.

    With `atoms="full"`, the change at the reacting atoms (product minus substrates) follows them.
    """

    def __init__(self, encoder: str, width: int, depth: int, atoms: str = "full") -> None:
        super().__init__()
        self.full = atoms == "full"
        sizes = torch.tensor(list(ATOM_FEATURES.values())[: None if self.full else 1])
        self.register_buffer("first_value", sizes.cumsum(0) - sizes, persistent=False)
        self.embedding = nn.Embedding(int(sizes.sum()), width)
        nn.init.normal_(self.embedding.weight, std=len(sizes) ** -0.5)
        self.network: GraphNetwork = resolve_name(f"{__package__}.{_NETWORKS[encoder]}")(width, depth)
        # Sums over atoms grow with the molecule, so each is normalized before the head.
        self.norm = nn.LayerNorm(width)
        self.size = (SLOTS + self.full) * width

    def states(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Each atom's final state and its embedding, both [atoms, width]."""
        first_value = self.get_buffer("first_value")
        values = batch["atoms"][:, : len(first_value)] + first_value
        # A product with one-hot rows has a far quicker backward pass than a look-up has.
        one_hot = self.embedding.weight.new_zeros(len(values), self.embedding.num_embeddings)
        embedded = one_hot.scatter_(1, values, 1.0) @ self.embedding.weight
        return self.network(embedded, batch), embedded

    def forward(self, batch: Batch) -> Tensor:
        """[reactions, size]"""
        reactions, slot = len(batch["molecule_counts"]), batch["slot_of_molecule"]
        states, embedded = self.states(batch)
        parts = add_up(self.network.readout(states, embedded, batch), slot, reactions * SLOTS)
        parts = parts.view(reactions, SLOTS, -1)
        if self.full:
            reacts = batch["atoms"][:, -1].nonzero()[:, 0]
            place = slot[batch["molecule_of_atom"][reacts]]
            sign = torch.where(place % SLOTS == SLOTS - 1, 1, -1)[:, None]
            change = add_up(states[reacts] * sign, place // SLOTS, reactions)
            parts = torch.cat([parts, change[:, None]], dim=1)
        return self.norm(parts).flatten(1)
