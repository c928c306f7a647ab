import pytest
from rdkit import Chem

from rxnpkg.chem import molecules
from rxnpkg.chem.reactions import MAX_ATOMS, MAX_TEXT, Reaction, canonical, parse_reaction, write_reaction
from rxnpkg.errors import RowError


def test_a_dative_bond_is_not_an_arrow():
    reaction = parse_reaction("Brc1ccccc1.CN>CP(C)(C)->[Pd]>CNc1ccccc1")
    assert (reaction.reactants, reaction.products) == (("Brc1ccccc1", "CN"), ("CNc1ccccc1",))
    assert len(reaction.agents) == 1


def test_what_is_written_is_read_again():
    (agent,) = parse_reaction("CC(=O)O.CN>CC(=O)[O-][Cs+]>CNC(C)=O").agents
    assert parse_reaction(f"CC(=O)O.CN>{agent}>CNC(C)=O").agents == (agent,)


@pytest.mark.parametrize(
    "text",
    [
        "CC(=O)O.CN.Cl>CCN(CC)CC>CNC(C)=O |f:1.2|",
        "Cl.CC(=O)O.CN>CCN(CC)CC>CNC(C)=O |f:0.2,&1:3|",
        "CC(=O)O.Cl~CN>CCN(CC)CC>CNC(C)=O",
        " OC(C)=O . [CH3:1][NH2:2]~Cl > CCN(CC)CC > CNC(C)=O\n",
    ],
)
def test_grouped_fragments_are_one_reactant(text):
    assert parse_reaction(text) == Reaction(("CC(=O)O", "CN.Cl"), ("CCN(CC)CC",), ("CNC(C)=O",))


def test_salts_survive_writing():
    text = write_reaction(["CN.Cl", "CC(=O)O"], "CNC(C)=O")
    assert parse_reaction(text).reactants == ("CC(=O)O", "CN.Cl")


@pytest.mark.parametrize("text", ["CN.OC(C)=O", "CN.OC(C)=O>>", "C1.N1.OC(C)=O"])
def test_substrates_alone(text):
    assert parse_reaction(text) == Reaction(("CC(=O)O", "CN"), (), ())


def test_maps_make_no_stereocentre():
    assert canonical("[CH3:1][C@H:2]([CH3:3])[OH:4]") == "CC(C)O"


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "empty"),
        ("C1CC>>CC", "ring closures.*reactants"),
        ("CC>>C(C)(C)(C)(C)C", "too many bonds.*products"),
        ("c1ccnc1>>C", r"\[nH\]"),
        ("CC>CC", "two '>'"),
        (">>CC", "no reactants"),
        ("CC O>>CC", "space"),
        ("CCé>>CC", "character"),
        ("CC.O>>CC |f:1.2|", "fragment groups"),
        ("CC.O>>CC |f:0.9|", "fragment groups"),
        ("C" * 300 + "N.CC(=O)O", f"301 heavy atoms.*{MAX_ATOMS}"),
        ("C" * 10**6, f"{MAX_TEXT:,}"),
        ("C." * 500, "fragments"),
    ],
    ids=lambda value: value[:20],
)
def test_unusable_text_gives_a_reason_and_no_structure(text, reason, capfd):
    with pytest.raises(RowError, match=reason) as error:
        parse_reaction(text)
    assert "CC" not in str(error.value)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("text", ["OCc1ccc(Br)cn1", "c1cc(Br)cnc1CO", "C[C@H](N)/C=C/Br", "Br/C=C/[C@H](C)N"])
def test_a_graph_has_the_canonical_order_however_its_molecule_was_just_written(text):
    molecules.molecule.cache_clear()
    molecules._read_again.cache_clear()
    smiles = molecules.molecule(text).smiles
    assert Chem.MolToMolBlock(molecules.graph(smiles)) == Chem.MolToMolBlock(Chem.MolFromSmiles(smiles))
