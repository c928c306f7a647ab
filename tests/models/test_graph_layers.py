"""Layers rewritten for speed give what PyTorch Geometric's do, and so do their gradients."""

import polars as pl
import pytest
import torch
from torch_geometric import nn as pyg

from rxnpkg.features.featurize import featurize
from rxnpkg.models.networks import rgat
from rxnpkg.models.networks.mpnn import MPNN
from rxnpkg.models.networks.nfp import MAX_DEGREE, NFP
from rxnpkg.models.networks.relational import Relations
from rxnpkg.models.networks.rgcn import RGCNLayer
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


def assert_same(ours, theirs, batch):
    h = torch.randn(len(batch["atoms"]), WIDTH, requires_grad=True)
    results = []
    for layer in (ours, theirs):
        output = layer(h)
        results.append((output, *torch.autograd.grad(output.square().sum(), h)))
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


def test_rgcn(batch):
    ours, theirs = RGCNLayer(WIDTH), pyg.RGCNConv(WIDTH, WIDTH, BOND_KINDS)
    theirs.load_state_dict({"weight": ours.weight, "root": ours.root.weight.T, "bias": ours.root.bias})
    edges = batch["edge_index"], batch["edge_kind"]
    assert_same(lambda h: ours(h, Relations(*edges, len(h), mean=True)), lambda h: theirs(h, *edges), batch)


def test_mpnn_and_the_gated_steps_it_shares_with_ggnn(batch):
    ours = MPNN(WIDTH, depth=1)
    theirs = pyg.NNConv(WIDTH, WIDTH, ours.edge_network, root_weight=False, bias=False)
    bonds = torch.eye(BOND_KINDS)[batch["edge_kind"]]
    assert_same(lambda h: ours(h, batch), lambda h: ours.update(theirs(h, batch["edge_index"], bonds), h), batch)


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
