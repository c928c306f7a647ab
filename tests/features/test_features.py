import numpy as np
import polars as pl
import pytest
from rdkit import Chem, DataStructs
from rdkit.Chem import rdFingerprintGenerator

from rxnpkg.features.featurize import featurize
from rxnpkg.features.fingerprints import SIZE, Part, without_each_atom
from rxnpkg.features.similarity import Index, largest
from rxnpkg.training.batching import ATOM_FEATURES, collate
from tests.generated import ARYLS

AWKWARD = [
    "C",
    "[Pd]",
    "ClCBr",
    "C[C@H](N)C(=O)[O-]",
    "c1ccc(-c2cc[nH]c2)cc1",
    "C1CC2CCC1C2",
    "N#C/C=C/[13CH3]",
    "[2H]C([2H])([2H])[Si](C)(C)C",
    "O=[N+]([O-])c1ccc2c(c1)CC[Se]2",
    "F[B-](F)(F)c1cc[se]c1",
]
MORGAN = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=SIZE)


def reactions(products):
    products = [Chem.CanonSmiles(smiles) for smiles in products]
    count = len(products)
    return pl.DataFrame({"substrates": [["CN"]] * count, "product": products, "centres": [[[1], [0]]] * count})


@pytest.mark.parametrize("smiles", AWKWARD)
def test_graphs_agree_with_rdkit_atom_by_atom(smiles):
    rows = featurize(reactions([smiles]), ["graphs"])
    atoms, bonds = (rows[name][0][1].to_numpy() for name in ("atoms", "bonds"))
    atoms = dict(zip(ATOM_FEATURES, atoms.reshape(-1, len(ATOM_FEATURES)).T.tolist(), strict=True))
    mol = Chem.MolFromSmiles(rows["product"][0])

    assert atoms["element"] == [a.GetAtomicNum() for a in mol.GetAtoms()]
    assert atoms["aromatic"] == [a.GetIsAromatic() for a in mol.GetAtoms()]
    assert atoms["charge"] == [a.GetFormalCharge() + 2 for a in mol.GetAtoms()]
    assert atoms["degree"] == [a.GetDegree() for a in mol.GetAtoms()]
    assert atoms["in_aliphatic_ring"] == [a.IsInRing() and not a.GetIsAromatic() for a in mol.GetAtoms()]
    assert atoms["reacts"] == [a.GetIdx() == 0 for a in mol.GetAtoms()]
    kinds = ["SINGLE", "DOUBLE", "TRIPLE", "AROMATIC"]
    expected = {(b.GetBeginAtomIdx(), b.GetEndAtomIdx(), kinds.index(b.GetBondType().name)) for b in mol.GetBonds()}
    assert set(map(tuple, bonds.reshape(-1, 3).tolist())) == expected | {(j, i, kind) for i, j, kind in expected}


def test_features_do_not_depend_on_the_batch():
    rows = reactions(AWKWARD + AWKWARD[:3])
    together = featurize(rows, ["graphs", "fingerprints"])
    assert together.equals(pl.concat(featurize(row, ["graphs", "fingerprints"]) for row in rows.iter_slices(1)))


def test_a_batch_is_one_graph_of_separate_molecules():
    batch = collate(featurize(reactions(["CCO", "C=O"]), ["graphs"])["atoms", "bonds"].to_arrow())
    assert batch["molecule_of_atom"].tolist() == [0, 0, 1, 1, 1, 2, 2, 3, 3]
    assert batch["slot_of_molecule"].tolist() == [0, 2, 3, 5]
    assert batch["edge_index"].T.tolist()[-2:] == [[8, 7], [7, 8]]


def test_fingerprints_are_rdkits_bit_for_bit():
    rows = featurize(reactions(AWKWARD), ["fingerprints"])
    for smiles, bits in rows["product", "bits"].iter_rows():
        own = [bit % SIZE for bit in bits if bit // SIZE == Part.PRODUCT]
        assert own == list(MORGAN.GetFingerprint(Chem.MolFromSmiles(smiles)).GetOnBits())


def test_search_finds_rdkits_tanimoto_similarities():
    rows = featurize(reactions(ARYLS + AWKWARD), ["fingerprints"])
    prints = [MORGAN.GetFingerprint(Chem.MolFromSmiles(smiles)) for smiles in rows["product"]]
    expected = np.array([DataStructs.BulkTanimotoSimilarity(query, prints[10:]) for query in prints[:20]])
    positions, similarities = Index(rows[10:], [Part.PRODUCT]).nearest(rows[:20], 5)
    assert similarities == pytest.approx(-np.sort(-expected)[:, :5], abs=1e-6)
    assert similarities == pytest.approx(np.take_along_axis(expected, positions, axis=1), abs=1e-6)


def test_hiding_an_atom_removes_only_bits_that_reach_it():
    row = featurize(reactions(["CCCCCCBr"]), ["fingerprints"])
    *_, without_bromine = without_each_atom(row).to_pylist()
    lost = {bit % SIZE for bit in set(row["bits"][0]) - set(without_bromine)}
    octane = set(MORGAN.GetFingerprint(Chem.MolFromSmiles("CCCCCCCC")).GetOnBits())
    assert len(lost) == 5  # two around bromine, two around its carbon, one around the next
    assert not lost & octane


@pytest.mark.parametrize(("columns", "k"), [(3, 5), (100, 1), (700, 5), (5000, 30), (40_001, 3)])
def test_the_largest_scores_are_those_of_a_full_sort(columns, k):
    scores = np.random.default_rng(0).integers(1000, size=(7, columns)).astype(np.float32)
    scores[0, -1] = scores[1, 0] = 2000
    positions, values = largest(scores, k)
    assert (values == -np.sort(-scores)[:, :k]).all()
    assert (values == np.take_along_axis(scores, positions, axis=1)).all()
    assert all(len(set(row)) == len(row) for row in positions.tolist())


@pytest.mark.parametrize("by_rarity", [False, True])
def test_a_reaction_is_its_own_nearest_in_every_tile_of_a_large_index(by_rarity):
    rows = featurize(reactions(ARYLS), ["fingerprints"])
    similarities = Index(pl.concat([rows] * 400), by_rarity=by_rarity).similarities(rows)
    assert similarities == pytest.approx(np.tile(similarities[:, : len(rows)], 400), abs=1e-5)
    assert np.diag(similarities) == pytest.approx(1, abs=1e-5)
