"""Layers rewritten for speed give what PyTorch Geometric's do, and so do their gradients."""

import polars as pl
import pytest
import torch
from torch_geometric import nn as pyg

from rxnpkg.features.featurize import featurize
from rxnpkg.models.networks import rgat
from rxnpkg.models.networks.environments import Environments
from rxnpkg.models.networks.mpnn import MPNN
from rxnpkg.models.networks.nfp import MAX_DEGREE, NFP
from rxnpkg.models.networks.rgcn import RGCN
from rxnpkg.models.networks.weave import near_pairs
from rxnpkg.training.batching import BOND_KINDS, collate

WIDTH = 8


def graph(*substrates, product):
    rows = pl.DataFrame(
        {"substrates": [list(substrates)], "product": [product], "centres": [[[0]] * (len(substrates) + 1)]}
    )
    return collate(featurize(rows, ["graphs"])["atoms", "bonds"].to_arrow())


@pytest.fixture
def batch():
    torch.manual_seed(0)
    return graph("N#Cc1ccc(Br)cc1", "N", product="CC(=O)Nc1ccc(C(F)(F)F)cc1")


def assert_same(ours, theirs, batch, rows=None):
    h = torch.randn(rows or len(batch["atoms"]), WIDTH, requires_grad=True)
    results = []
    for layer in (ours, theirs):
        output = layer(h)
        results.append((output, *torch.autograd.grad(output.square().sum(), h)))
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


def assert_shared_states_are_plain_ones(network, step, depth, batch):
    element = batch["atoms"][:, 0]

    def plain(kinds):
        h = kinds[element]
        for number in range(depth):
            h = step(number, h)
        return h

    assert_same(lambda kinds: network.states(kinds, element, batch), plain, batch, rows=119)


def test_rgcn(batch):
    ours, theirs = RGCN(WIDTH, depth=4), [pyg.RGCNConv(WIDTH, WIDTH, BOND_KINDS) for _ in range(4)]
    for layer, stock in zip(ours.layers, theirs, strict=True):
        stock.load_state_dict({"weight": layer.weight, "root": layer.root.weight.T, "bias": layer.root.bias})
    edges = batch["edge_index"], batch["edge_kind"]
    assert_shared_states_are_plain_ones(ours, lambda number, h: theirs[number](h, *edges).relu(), 4, batch)


def test_mpnn_and_the_gated_steps_it_shares_with_ggnn(batch):
    ours = MPNN(WIDTH, depth=3)
    theirs = pyg.NNConv(WIDTH, WIDTH, ours.edge_network, root_weight=False, bias=False)
    edges = batch["edge_index"], torch.eye(BOND_KINDS)[batch["edge_kind"]]
    assert_shared_states_are_plain_ones(ours, lambda _, h: ours.update(theirs(h, *edges), h), 3, batch)


def test_atoms_share_a_state_until_a_layer_reaches_what_sets_them_apart():
    batch = graph("CCCCCO", product="CCCCCN")
    environments, counts = Environments(batch["atoms"][:, 0], batch), []
    for _ in range(5):
        environments.grow(torch.zeros(119, 1), torch.zeros(BOND_KINDS, 1, 1))
        counts.append(len(environments.of_atom.unique()))
    assert counts == [6, 9, 10, 11, 12]


def test_molecules_without_bonds_get_no_messages():
    batch = graph("N", "O", product="S")
    network, kinds = RGCN(WIDTH, depth=1), torch.randn(3, WIDTH)
    torch.testing.assert_close(network.states(kinds, torch.arange(3), batch), network.layers[0].root(kinds).relu())


def test_rgat(batch):
    ours = rgat.RGATLayer(WIDTH)
    theirs = pyg.RGATConv(WIDTH, WIDTH, rgat.KINDS, heads=rgat.HEADS, concat=False)
    theirs.load_state_dict(ours.state_dict(), strict=False)
    kind, order = batch["edge_kind"].sort()
    edges = batch["edge_index"][:, order]
    assert_same(lambda h: ours(h, edges, kind), lambda h: theirs(h, edges, kind), batch)


def test_nfp(batch):
    ours, theirs = NFP(WIDTH, depth=1), pyg.MFConv(WIDTH, WIDTH, MAX_DEGREE, bias=False)
    for weight, for_neighbours, for_self in zip(ours.hidden[0], theirs.lins_l, theirs.lins_r, strict=True):
        for_neighbours.weight.data = for_self.weight.data = weight.T
    assert_same(
        lambda h: ours(h, batch),
        lambda h: ours.outputs[0](8 * (theirs(h, batch["edge_index"]).sigmoid() - 0.5)).softmax(dim=1),
        batch,
    )


def test_weave_pairs_atoms_up_to_two_bonds_apart():
    batch = graph("C=CCO", product="C1CC1")
    ends, kinds = near_pairs(batch["edge_index"], batch["edge_kind"], 7)
    found = {(i, j): kind for i, j, kind in zip(*ends.tolist(), kinds.tolist(), strict=True) if i < j}
    assert found == {(0, 1): 1, (1, 2): 0, (2, 3): 0, (0, 2): 4, (1, 3): 4, (4, 5): 0, (4, 6): 0, (5, 6): 0}
