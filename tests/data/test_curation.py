import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem

from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.data import schema
from rxnpkg.data.curation import curate
from rxnpkg.errors import RxnError

R = "CC(=O)O.CN>>CNC(C)=O"
SUZUKI = "Brc1ccccc1.OB(O)c1ccncc1>{}>c1ccccc1-c1ccncc1"
CN = "Clc1ccccn1.C1COCCN1>{}>c1ccnc(N2CCOCC2)c1"
NEGISHI = "Brc1ccccc1.Br[Zn]CC>{}>CCc1ccccc1"
ENYNE = "C#CCCCC=C>{}>O=C1C=C2CCCC2C1"
PATENT_ROWS = [
    "Brc1ccc(Br)cc1.F[B-](F)(F)C1CC1.[K+].[Cs+].[Cs+].O=C([O-])[O-].CC(=O)O[Pd]OC(C)=O.O.CCOC(C)=O>>Brc1ccc(C2CC2)cc1",
    "Clc1ncccn1.C1CNCCN1.Cl.CCN(CC)CC.CC#N>>c1cnc(N2CCNCC2)nc1",
    "Ic1ccccc1.Cc1cc[nH]n1.[Cu]I.CNCCNC>>Cc1ccnn1-c1ccccc1",
    "C[C@H](N)c1ccccc1.OC(=O)/C=C/C.CCN=C=NCCCN(C)C.Cl.ClCCl>>C/C=C/C(=O)N[C@@H](C)c1ccccc1",
    "OC(=O)c1ccccc1.CO.OS(O)(=O)=O.CCOCC>>COC(=O)c1ccccc1",
    "C#CCCCC=C.C[N+](C)(C)[O-]>>O=C1C=C2CCCC2C1",
    "Nc1ccc(N)cc1.OC(=O)CCC(=O)O.CN(C)C=O",
]


def run(*rows, families=()):
    raw = [row if isinstance(row, dict) else {"reaction": row} for row in rows]
    return curate(pl.DataFrame(raw, schema=schema.RAW), Chemistry.load(), families)


def one(reaction, *reagents, **columns):
    stated = [dict(zip(("name", "role", "equivalents"), reagent, strict=False)) for reagent in reagents]
    return run({"reaction": reaction, "reagents": stated, **columns}).row(0, named=True)


def roles(row):
    return {role: row[role] for role in schema.ROLES if row[role] != []}


def test_every_row_is_answered_in_order():
    rows = run(R, "C1CC>>CC", None, R, {"reaction": R, "error": "bad yield"})
    assert rows["family"].to_list() == ["amide", None, None, "amide", None]
    assert rows["error"].to_list()[2:] == ["the reaction is empty", None, "bad yield"]
    assert rows["reaction"][1] == "C1CC>>CC" and "invalid SMILES" in rows["error"][1]


@pytest.mark.parametrize("count", [0, 2])
def test_columns(count):
    raw = pl.DataFrame([{"reaction": R, "yield_percent": 0.0}] * count, schema=schema.RAW)
    rows = curate(raw.with_columns(well=pl.lit("A1")), Chemistry.load())
    assert rows.columns == [*schema.DATASET, "error", "unknown_reagents", "alternatives", "well"]
    assert rows.select(*schema.DATASET).schema == pl.Schema(schema.DATASET)
    assert rows.select("yield_percent", "well").rows() == [(0.0, "A1")] * count


@given(st.sampled_from(PATENT_ROWS), st.randoms(use_true_random=False), st.booleans(), st.booleans())
def test_atom_order_fragment_order_and_maps_change_nothing(text, random, mapped, kekule):
    def redraw(smiles):
        mol = Chem.MolFromSmiles(smiles)
        mol = Chem.RenumberAtoms(mol, random.sample(range(mol.GetNumAtoms()), mol.GetNumAtoms()))
        for atom in mol.GetAtoms() if mapped else ():
            atom.SetAtomMapNum(random.randint(0, 50))
        return Chem.MolToSmiles(mol, canonical=False, kekuleSmiles=kekule)

    sides = [[redraw(part) for part in side.split(".") if part] for side in text.split(">")]
    rows = run(text, ">".join(".".join(random.sample(side, len(side))) for side in sides))
    assert rows["error"].to_list() == [None, None]
    assert rows.row(0) == rows.row(1)


@pytest.mark.parametrize("text", PATENT_ROWS)
def test_a_curated_reaction_reads_back_as_itself(text):
    first = run(text).select("reaction", "family", "substrates", "product", "centres")
    assert run(first["reaction"][0]).select(first.columns).equals(first)


@pytest.mark.parametrize(
    ("text", "symbols"),
    [(R, ["C", "N", "CN"]), (CN.format(""), ["C", "N", "CN"]), (ENYNE.format(""), ["CCCC", "CCCCCO"])],
)
def test_centres_index_the_stored_smiles(text, symbols):
    row = one(text)
    mols = [Chem.MolFromSmiles(smiles, sanitize=False) for smiles in (*row["substrates"], row["product"])]
    atoms = [list(map(mol.GetAtomWithIdx, centre)) for mol, centre in zip(mols, row["centres"], strict=True)]
    assert ["".join(sorted(atom.GetSymbol() for atom in centre)) for centre in atoms] == symbols
    if len(atoms[-1]) == 2:
        assert mols[-1].GetBondBetweenAtoms(*row["centres"][-1]) is not None


def test_a_salt_stays_in_the_reaction_but_not_in_the_substrates():
    row = one("CC(=O)O.CN.Cl>CCN(CC)CC>CNC(C)=O |f:1.2|")
    assert (row["reaction"], row["substrates"]) == ("CC(=O)O.CN.Cl>>CNC(C)=O |f:1.2|", ["CC(=O)O", "CN"])
    assert roles(row) == {"base": ["Et3N"], "solvent": None, "activator": None}


def test_a_patent_row():
    row = one(PATENT_ROWS[0])
    assert roles(row) == {"metal": ["Pd(OAc)2"], "base": ["Cs2CO3"], "solvent": ["water"]}
    assert "[K+]" in row["reaction"] and row["unknown_reagents"] == []


def test_other_reactions_keep_the_reagents_that_supply_atoms():
    row = one("CCl.N>[Pd]>CN")
    assert (row["reaction"], row["metal"], row["centres"]) == ("CCl.N>>CN", ["Pd"], [[], [], []])
    assert one(PATENT_ROWS[4])["substrates"] == ["O=C(O)c1ccccc1", "CO"]


def test_none_used_is_not_the_same_as_not_recorded():
    assert roles(one(SUZUKI.format(""))) == dict.fromkeys(schema.ROLES)
    assert roles(one(SUZUKI.format("C1CCOC1"))) == {"metal": None, "base": None, "solvent": ["THF"]}
    assert roles(one(SUZUKI.format("C1CCOC1"), ("None", "base"))) == {"metal": None, "solvent": ["THF"]}
    assert roles(one(CN.format("C1CCOC1"))) == {"solvent": ["THF"]}
    assert one(CN.format(""), ("XPhos", "ligand"))["metal"] is None


def test_workup_is_left_out_of_agent_lists_only():
    assert one(SUZUKI.format("CCOC(C)=O.C1CCOC1.O"))["solvent"] == ["THF", "water"]
    assert one(SUZUKI.format(""), ("EtOAc", "solvent"))["solvent"] == ["EtOAc"]
    assert one(CN.format("CN(C)C=O.O.ClCCl"))["solvent"] == ["DMF"]
    assert one(CN.format("O.ClCCl"))["solvent"] == ["DCM"]
    assert one(CN.format("Cl.CCN(CC)CC"))["additive"] == []
    assert roles(one(CN.format("Cl.CCO.[Na+].OC([O-])=O"))) == {"additive": ["HCl"], "solvent": ["EtOH"]}


def test_roles_depend_on_what_else_is_present():
    assert roles(one(CN.format("c1ccncc1"))) == {"base": ["pyridine"], "solvent": ["pyridine"]}
    assert one(CN.format("c1ccncc1.CC#N"))["solvent"] == ["MeCN"]
    assert one(SUZUKI.format("[Cu]I.Cl[Pd]Cl"))["additive"] == ["CuI"]
    assert one(NEGISHI.format("CCN(CC)CC"))["additive"] == ["Et3N"]
    assert one(NEGISHI.format(""), ("K2CO3", "base"))["additive"] == ["K2CO3"]


def test_stated_reagents_and_their_amounts():
    row = one(
        CN.format(""),
        ("Pd(OAc)2 / Xphos", "metal", 0.05),
        ("potassium carbonate", "base", 2.0),
        ("TEA", None, 1.0),
        ("THF_V2", "solvent"),
        ("Pd-999", None),
    )
    assert roles(row) == {
        "metal": ["Pd(OAc)2", "Pd-999"], "ligand": ["XPhos"], "base": ["Et3N", "K2CO3"], "solvent": ["THF_V2"],
    }  # fmt: skip
    assert (row["metal_equiv"], row["base_equiv"], row["ligand_equiv"]) == (0.05, 3.0, None)
    assert row["unknown_reagents"] == ["Pd-999", "THF_V2"]


def test_carbon_monoxide():
    row = one(ENYNE.format("[C-]#[O+].C[N+]1([O-])CCOCC1"), ("Co2(CO)8", None))
    assert row["co_gas"] and roles(row) == {"metal": ["Co2(CO)8"], "activator": ["NMO"], "solvent": None}
    assert one(ENYNE.format(""), ("CO", None))["co_gas"]
    assert one(ENYNE.format(""), ("CO", "solvent"))["co_gas"] is False


def test_a_missing_product_is_proposed():
    substrates = "OC(=O)c1ccc(Br)cc1.CNC"
    amide, aniline = "CN(C)C(=O)c1ccc(Br)cc1", "CN(C)c1ccc(C(=O)O)cc1"
    row = one(substrates)
    assert (row["product"], row["alternatives"]) == (amide, [aniline])
    assert one(substrates, family="Buchwald")["product"] == aniline
    assert one(substrates, ("XPhos Pd G3", "metal"))["product"] == aniline
    assert run(substrates, families=["cn"])["product"][0] == aniline
    assert "no product is given" in one("CCO.CCC")["error"]


def test_other_families_are_refused():
    rows = run(R, SUZUKI.format(""), "OB(O)c1ccccc1Br>>Oc1ccccc1Br", families=["suzuki"])
    assert rows["error"].to_list() == ["not a suzuki reaction", None, "not a suzuki reaction"]
    with pytest.raises(RxnError, match="unknown family 'heck'"):
        run(R, families=["heck"])
