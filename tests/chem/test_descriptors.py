import numpy as np
import pytest
from rdkit import Chem

from rxnpkg.chem.descriptors import NAMES, describe
from rxnpkg.chem.huckel import pi_system


def value(name, smiles, reacting=0):
    return describe(smiles, (reacting,))[NAMES.index(name)]


def test_huckel_gives_the_textbook_orbitals():
    for smiles, gap in (("c1ccccc1", 1), ("C=CC=C", 0.618)):
        mol = Chem.MolFromSmiles(smiles)
        found = pi_system(mol, list(mol.GetAtoms()))
        assert (found.homo, found.lumo) == pytest.approx((-gap, gap), abs=1e-3)
        assert found.charge == pytest.approx(0, abs=1e-9)


def test_a_lone_pair_is_drained_as_chemists_expect():
    amines = ["NCC", "Nc1ccc(OC)cc1", "Nc1ccccc1", "Nc1ccncc1"]
    assert np.all(np.diff([value("pi_charge", amine) for amine in amines]) > 0)
    assert value("pi_charge", "Nc1ccc([N+](=O)[O-])cc1") > value("pi_charge", "Nc1cccc([N+](=O)[O-])c1")


def test_bulk_grows_near_the_reacting_atom():
    assert value("bulk", "NCCCC") < value("bulk", "NC(C)CC") < value("bulk", "NC(C)(C)C")
    assert value("bulk", "Nc1ccc(C)cc1") < value("bulk", "Nc1ccccc1C")


def test_the_order_of_atoms_changes_nothing():
    assert describe("Nc1ccc(F)cn1", (0,)) == pytest.approx(describe("Fc1cnc(N)cc1", (5,)), abs=1e-4)


@pytest.mark.parametrize("smiles", ["CC(=O)O[Pd]OC(C)=O", "[Pd]", "N", "[K+].[F-]", "[H][H]", "C[P](C)(C)->[Pd]", "*C"])
def test_metals_salts_and_lone_atoms_are_finite(smiles):
    described = describe(smiles)
    assert len(described) == len(NAMES)
    assert np.isfinite(described).all()
