import re

import pytest

from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.chem.reactions import parse_reaction
from rxnpkg.chem.reagent_files import built_in_reagents
from rxnpkg.chem.reagents import name_key
from rxnpkg.errors import RxnError

PPH3 = "c1ccccc1P(c1ccccc1)c1ccccc1"
BOUND = "[P](c1ccccc1)(c1ccccc1)c1ccccc1"
CP = "c1ccccc1P(c1ccccc1)[c-]1cccc1"
RADICAL_CP = "[CH]1[CH][CH][C](P(c2ccccc2)c2ccccc2)[CH]1"
DBA = "O=C(C=Cc1ccccc1)C=Cc1ccccc1"


@pytest.fixture(scope="module")
def reagents():
    return Chemistry.load().reagents


@pytest.mark.parametrize(
    ("text", "name"),
    [
        *(
            (text, "K2CO3")
            for text in ("[K+].[K+].[O-]C([O-])=O", "potassium carbonate", "k2co3 ", "K₂CO₃", "584-08-7")
        ),
        ("0584-08-07", "K2CO3"),
        ("2 M K2CO3 (aq.)", "K2CO3"),
        ("O=C(O[Cs])O[Cs]", "Cs2CO3"),
        ("CC(=O)[O-][Cs+]", "CsOAc"),
        ("K3PO4·H2O", "K3PO4"),
        ("Pd(dppf)Cl2.CH2Cl2", "Pd(dppf)Cl2"),
        ("LiOBut 1M in Hexanes", "LiOtBu"),
        ("10% Pd/C", "Pd/C"),
        ("P(Ph)3 ", "PPh3"),
        ("CO", "MeOH"),
        ("THF_V2", "THF_V2"),
    ],
)
def test_names(reagents, text, name):
    assert reagents.name(text) == name


@pytest.mark.parametrize(
    ("agents", "names"),
    [
        (f"[Pd].{PPH3}.{PPH3}.{PPH3}.{PPH3}", ["Pd(PPh3)4"]),
        (f"[Pd]({BOUND})({BOUND})({BOUND}){BOUND}", ["Pd(PPh3)4"]),
        (f"Cl[Pd](Cl)({BOUND}){BOUND}", ["PdCl2(PPh3)2"]),
        (f"[Pd+2].[Cl-].[Cl-].[Fe+2].{CP}.{CP}.ClCCl", ["Pd(dppf)Cl2"]),
        (f"Cl[Pd]Cl.[Fe].{RADICAL_CP}.{RADICAL_CP}", ["Pd(dppf)Cl2"]),
        (f"[Pd].[Pd].{DBA}.{DBA}.{DBA}", ["Pd2(dba)3"]),
        (f"[Pd].{DBA}.{DBA}", ["Pd(dba)2"]),
        (f"CC(=O)[O-].CC(=O)[O-].[Pd+2].{PPH3}.CC(C)(C)[O-].[Na+]", ["NaOtBu", "PPh3", "Pd(OAc)2"]),
        ("CC(=O)O~CC(=O)O~[Pd]", ["Pd(OAc)2"]),
        ("[K+].[K+].[Na+].[OH-].[O-]C([O-])=O", ["K2CO3", "NaOH"]),
        ("[K+]~[OH-].[Na+]~CC(=O)[O-]", ["KOH", "NaOAc"]),
        ("[K+].[O-]P([O-])([O-])=O", ["K3PO4"]),
        ("Cl[Ru]Cl.O", ["[Cl][Ru][Cl]", "water"]),
    ],
)
def test_fragments_are_reassembled(reagents, agents, names):
    found, ions = reagents.assemble(parse_reaction(agents).reactants)
    assert (sorted(found), ions) == (names, [])


@pytest.mark.parametrize(
    ("name", "smiles", "names"),
    [
        ("dioxane/water 4:1", None, ("1,4-dioxane", "water")),
        ("1,4-dioxane-H2O (4:1)", None, ("1,4-dioxane", "water")),
        ("4:1 THF/H2O", None, ("THF", "water")),
        ("toluene; ethanol", None, ("toluene", "EtOH")),
        (None, "O.C1COCCO1", ("1,4-dioxane", "water")),
        ("MeOH/H2O_V2 9:1", None, ("MeOH", "H2O_V2")),
        ("THF_V2", "C1CCOC1", ("THF_V2",)),
        ("B7", "CCN(C(C)C)C(C)C", ("DIPEA",)),
        ("L/001", None, ("L/001",)),
        (None, "n1occc1", ("c1cnoc1",)),
    ],
)
def test_stated_cells(reagents, name, smiles, names):
    assert reagents.identify(name, smiles) == names


def test_structures(reagents):
    assert reagents.smiles("DMF") == "CN(C)C=O"
    assert reagents.smiles("c1cnoc1") == "c1cnoc1"
    assert reagents.smiles("mystery") is None
    assert reagents.known("XPhos") and not reagents.known("mystery")


def test_the_dictionary_agrees_with_itself(reagents):
    for entry in built_in_reagents():
        for text in (entry.name, *entry.synonyms):
            assert reagents.name(text) == entry.name
            if re.fullmatch(r"\d+-\d\d-\d", text):
                *digits, check = map(int, name_key(text)[1:])
                assert sum(i * digit for i, digit in enumerate(reversed(digits), 1)) % 10 == check, text
        # SMILES cannot tell the enantiomers of BINAP apart.
        for smiles in entry.smiles if not entry.name.endswith(")-BINAP") else ():
            assert reagents.identify(None, smiles) == (entry.name,)


def test_families_name_only_dictionary_reagents(reagents):
    for family in Chemistry.load().families.values():
        assert {*family.workup, *family.fallback, *family.acids, *family.role_of} <= reagents.entries.keys()


def test_users_add_reagents_and_synonyms(tmp_path, monkeypatch):
    monkeypatch.setenv("RXN_HOME", str(tmp_path))
    (tmp_path / "reagents").mkdir()
    text = "Name,Roles,SMILES,Synonyms\nOurPhos,ligand,CCP(C)C,L7; L-007\n\nK2CO3,base,,B1\n"
    (tmp_path / "reagents" / "ours.csv").write_text(text, encoding="utf-8-sig")
    reagents = Chemistry.load().reagents
    assert [reagents.name(text) for text in ("l7", "P(C)(C)CC", "B1")] == ["OurPhos", "OurPhos", "K2CO3"]
    assert reagents.name("[K+].[K+].[O-]C([O-])=O") == "K2CO3"


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("name;roles\nx;base", "columns name and roles"),
        ("name,roles\nx,bass", "roles among"),
        ("name,roles,smiles\nx,base,C1", "not valid"),
        ("name,roles\n2,6-x,base", "quote"),
    ],
)
def test_a_bad_reagent_file_is_explained(tmp_path, text, reason):
    (tmp_path / "bad.csv").write_text(text)
    with pytest.raises(RxnError, match=reason):
        Chemistry.load(reagent_files=[tmp_path / "bad.csv"])
