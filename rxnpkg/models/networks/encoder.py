"""A reaction's vector from its molecules' graphs, with any of the graph networks."""

from pkgutil import resolve_name

import torch
from torch import Tensor, nn

from rxnpkg.models.networks.environments import Environments, distinct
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
    """Built from `(width, depth)`. Its `forward` turns embedded atoms [atoms, width] into their final states."""

    def states(self, kinds: Tensor, kind_of_atom: Tensor, batch: Batch) -> Tensor:
        """The same, from each distinct kind of atom's embedding."""
        return self(kinds.index_select(0, kind_of_atom), batch)

    def readout(self, states: Tensor, embedded: Tensor, batch: Batch) -> Tensor:
        """[molecules, width]"""
        return add_up(states, batch["molecule_of_atom"], len(batch["slot_of_molecule"]))


class SharedNetwork(GraphNetwork):
    """A network of typed messages and no dropout, in which atoms with like environments can share a state."""

    mean = False  # of the messages by one kind of bond, in place of their sum
    predicts_at_once = 512  # rows: the more there are, the more they share

    def steps(self, h: Tensor, environments: Environments) -> Tensor:
        """From the states of the first environments to those of the last."""
        raise NotImplementedError

    def states(self, kinds: Tensor, kind_of_atom: Tensor, batch: Batch) -> Tensor:
        environments = Environments(kind_of_atom, batch, self.mean)
        return self.steps(kinds, environments).index_select(0, environments.of_atom)


class GraphEncoder(nn.Module):
    """The first substrate's vector, the other substrates' sum and the product's, side by side.

    With `atoms="full"`, the change at the reacting atoms (product minus substrates) follows them.
    """

    def __init__(self, encoder: str, width: int, depth: int, atoms: str = "full") -> None:
        super().__init__()
        self.full = atoms == "full"
        sizes = torch.tensor(list(ATOM_FEATURES.values())[: None if self.full else 1])
        self.register_buffer("first_value", sizes.cumsum(0) - sizes, persistent=False)
        self.register_buffer("place_value", sizes.cumprod(0) // sizes, persistent=False)
        self.embedding = nn.Embedding(int(sizes.sum()), width)
        nn.init.normal_(self.embedding.weight, std=len(sizes) ** -0.5)
        self.network: GraphNetwork = resolve_name(f"{__package__}.{_NETWORKS[encoder]}")(width, depth)
        # Sums over atoms grow with the molecule, so each is normalized before the head.
        self.norm = nn.LayerNorm(width)
        self.size = (SLOTS + self.full) * width

    def states(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Each atom's final state and its embedding, both [atoms, width]."""
        first_value = self.get_buffer("first_value")
        features = batch["atoms"][:, : len(first_value)]
        examples, kind_of_atom = distinct((features * self.get_buffer("place_value")).sum(1))
        kinds = self.embedding(features[examples] + first_value).sum(1)
        return self.network.states(kinds, kind_of_atom, batch), kinds.index_select(0, kind_of_atom)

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
