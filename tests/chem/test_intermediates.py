import pytest
from rdkit import Chem

from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.chem.intermediates import activated, templates


@pytest.mark.parametrize(
    ("reagents", "intermediate"),
    [
        (("HATU", "DIPEA"), "CC(=O)On1nnc2cccnc21"),
        (("HBTU",), "CC(=O)On1nnc2ccccc21"),
        (("TBTU",), "CC(=O)On1nnc2ccccc21"),
        (("PyBOP",), "CC(=O)On1nnc2ccccc21"),
        (("EDC",), "CCN=C(NCCCN(C)C)OC(C)=O"),
        (("DCC",), "CC(=O)OC(=NC1CCCCC1)NC1CCCCC1"),
        (("EDC", "HOBt"), "CC(=O)On1nnc2ccccc21"),
        (("DCC", "HOAt"), "CC(=O)On1nnc2cccnc21"),
        (("DMAP", "EDC", "HOBt"), "CC(=O)On1nnc2ccccc21"),
        (("DCC", "DMAP"), "CC(=O)[n+]1ccc(N(C)C)cc1"),
        (("CDI",), "CC(=O)n1ccnc1"),
        (("SOCl2",), "CC(=O)Cl"),
    ],
)
def test_acetic_acid_becomes_the_right_intermediate(reagents, intermediate):
    assert activated("CC(=O)O", reagents) == Chem.CanonSmiles(intermediate)


def test_there_is_none_without_an_acid_or_an_activator():
    assert activated("CC(=O)O", ("HOBt", "DIPEA")) is None
    assert activated("CC(=O)OC", ("HATU",)) is None


def test_only_the_reacting_acid_is_activated_and_its_stereocentre_is_kept():
    acid = "C[C@@H](CC(=O)O)C(=O)O"
    assert activated(acid, ("SOCl2",), (3,)) == Chem.CanonSmiles("C[C@@H](CC(=O)Cl)C(=O)O")
    assert activated(acid, ("SOCl2",), (6,)) == Chem.CanonSmiles("C[C@@H](CC(=O)O)C(=O)Cl")


def test_every_template_runs_under_a_name_that_datasets_use():
    reagents = Chemistry.load().reagents
    listed = [
        (name, *trap)
        for one in templates()["activators"]
        for name in one["names"]
        for trap in [(), *zip(one.get("trapped_by", ()))]
    ]
    for names in listed:
        assert Chem.MolFromSmiles(activated("CC(=O)O", names))
    assert {name: reagents.name(name) for names in listed for name in names if reagents.name(name) != name} == {}
