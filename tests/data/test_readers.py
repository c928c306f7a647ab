import gzip
import json
import sys

import polars as pl
import pytest
import xlsxwriter
from rdkit import Chem
from rdkit.Chem import rdChemReactions, rdDepictor

from rxnpkg.data.readers import from_records, read_rows, read_with_originals
from rxnpkg.data.readers.source import open_source
from rxnpkg.data.schema import RAW
from rxnpkg.errors import RxnError

R = "CC(=O)O.CN>>CNC(C)=O"
CLEAN = f'id,reaction,solvent,temperature (°C),yield\na,{R},"1,4-dioxane",22.5,55.5\nb,{R},DMF; water,80,0\n'
GERMAN = f'id;reaction;solvent;temperature (°C);yield\na;{R};1,4-dioxane;22,5;55,5\nb;{R};"DMF; water";80;0\n'


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return save


def read(path, columns=None):
    return pl.concat(read_rows(str(path), columns))


def names(rows):
    return [[(r["name"] or r["smiles"], r["role"]) for r in row] for row in rows["reagents"].to_list()]


def workbook(path, sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


def test_a_clean_table(save):
    rows = read(save(CLEAN))
    assert rows.schema == pl.Schema(RAW | {"row": pl.Int64()})
    assert rows.select("row", "temperature_c", "yield_percent").rows() == [(2, 22.5, 55.5), (3, 80, 0)]
    assert names(rows) == [[("1,4-dioxane", "solvent")], [("DMF", "solvent"), ("water", "solvent")]]


@pytest.mark.parametrize(
    "content",
    [
        GERMAN,
        GERMAN.encode("cp1252"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("reaction,solvent", " REACTION , Solvent"),
        "Amide screen, week 3\n\n" + CLEAN.replace("\nb", "\n,,,,\n\nb"),
        "sep=;\n" + GERMAN,
    ],
)
def test_a_table_as_people_save_it(save, content):
    assert read(save(content)).drop("row").equals(read(save(CLEAN)).drop("row"))


def test_other_table_formats_give_the_same_rows(save, tmp_path):
    clean = read(save(CLEAN)).drop("row")
    table = pl.read_csv(CLEAN.encode())
    table.write_parquet(tmp_path / "t.parquet")
    listed = table.with_columns(pl.col("solvent").str.split("; "))
    listed.write_parquet(tmp_path / "lists.parquet")
    listed.write_ndjson(tmp_path / "t.jsonl")
    save(gzip.compress(table.write_csv(separator="\t").encode()), "t.tsv.gz")
    workbook(tmp_path / "t.xlsx", {"Notes": [["By A"]], "Data": [[], ["Title"], table.columns, *table.rows()]})
    for name in ("t.parquet", "lists.parquet", "t.jsonl", "t.tsv.gz", "t.xlsx"):
        assert read(tmp_path / name).drop("row").equals(clean), name
    assert read(tmp_path / "t.xlsx")["row"].to_list() == [4, 5]


def test_a_row_of_units(save):
    rows = read(save(f"reaction,temperature,time\nSMILES,[°F],min\n{R},212,30\n"))
    assert rows.select("row", "temperature_c", "time_h").rows() == [(3, 100, 0.5)]


def test_utf8_is_never_taken_for_something_else(save):
    assert "Pd₂(dba)₃" in read(save("reaction,temp,Pd₂(dba)₃\nC[C@@H](N)C(=O)[O-].[K+]>>C/C=C\\N,80,\n"))


def test_no_sheet_of_reactions_is_passed_over(tmp_path):
    path = workbook(tmp_path / "t.xlsx", {n: [["reaction", "yield"], [R, y]] for n, y in (("A", 5), ("B", 7))})
    with pytest.raises(RxnError, match=r"several sheets hold reactions \(A, B\)"):
        read(path)
    assert read(f"{path}#B")["yield_percent"].to_list() == [7]


def test_yields_as_they_are_typed(save):
    cells = ["55", "55 %", '"55,0"', "0", "", "n.d.", "130"]
    source = open_source(save("reaction,yield\n" + "".join(f"{R},{cell}\n" for cell in cells)))
    source.settle_yields()
    assert next(source.batches())[0]["yield_percent"].to_list() == [55, 55, 55, 0, None, None, None]
    assert source.layout.unread == {"yield": {"n.d.": 1, "130": 1}}


def test_fractions_are_decided_over_the_whole_file(save):
    start = "reaction,yield\n" + f"{R},0.5\n" * 6000
    assert read(save(start))["yield_percent"][0] == 50
    assert read(save(start + f"{R},70\n" * 3000))["yield_percent"][0] == 0.5


@pytest.mark.parametrize(
    ("header", "cells"),
    [("yield %", [0.2, 0.9]), ("yield", [0, 1]), ("yield", [0.4, 1.02]), ("yield", [0.4] * 20 + [55])],
)
def test_doubtful_yields_are_asked_about(save, header, cells):
    path = save(f"reaction,{header}\n" + "".join(f"{R},{cell}\n" for cell in cells))
    with pytest.raises(RxnError, match=r"fractions or percent\?.*--yield-unit"):
        open_source(path).settle_yields()
    assert read(path)["yield_percent"].null_count() == len(cells)


def test_a_reaction_in_several_columns(save):
    content = "Reaction,Acid,Amine,Amine SMILES,Product,Base 1,Base 1 eq\n7,CC(=O)O,methylamine,CN,CNC(C)=O,DBU,2"
    row = read(save(content)).row(0, named=True)
    assert (row["reaction"], row["Reaction"]) == (R, "7")
    assert row["reagents"] == [{"name": "DBU", "smiles": None, "role": "base", "equivalents": 2}]


def test_every_row_is_answered_in_order(save):
    path = save(f"reaction,error\n{R},007\n,=1+1\n{R},1,4-dioxane\n{R},\n")
    ((rows, originals),) = read_with_originals(path)
    assert rows["id"].to_list() == ["row-2", "row-3", "row-4", "row-5"]
    assert [error and error[:14] for error in rows["error"]] == [None, "the reaction i", "more cells tha", None]
    assert rows["error_input"].to_list() == originals["error"].to_list() == ["007", "=1+1", "1", None]


@pytest.mark.parametrize(
    ("name", "content", "columns", "message"),
    [
        ("t.csv", CLEAN, ["yield=yeild"], "no column 'yeild'. The headers are 'id', 'reaction'"),
        ("t.csv", "a;b\n1;2\n", None, "--column reaction=HEADER.*'a', 'b'"),
        ("t.csv", f'reaction,note\n{R},"open\n{R},x\n', None, "row 2 has a misplaced or unclosed quote"),
        ("t.csv", "\n", None, "empty"),
        ("t.csv.gz", gzip.compress(CLEAN.encode())[:-12], None, "damaged or cut short"),
        ("t.xlsx", CLEAN, None, "not a readable workbook"),
        ("t.parquet", CLEAN, None, "not a readable Parquet"),
        ("t.rdf", CLEAN, None, r"no \$RXN block"),
        ("t.docx", CLEAN, None, "ending is none of .csv"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(save, name, content, columns, message):
    with pytest.raises(RxnError, match=f"{name}.*{message}"):
        read(save(content, name), columns)


def test_a_list_of_smiles(save):
    salt = "CC(=O)O.CN.Cl>CCN(CC)CC>CNC(C)=O |f:1.2|"
    rows = read(save(f"# amides\n{salt} first one\n\n{R}\n", "t.smi"))
    assert rows.select("row", "id", "reaction").rows() == [(2, "first one", salt), (4, "row-4", R)]
    assert read(save(f"C1CC\n{R}\n", "t.txt"))["reaction"].to_list() == ["C1CC", R]


def test_a_bad_line_of_json_is_one_rows_error(save):
    rows = read(save(f'{json.dumps({"reaction": R})}\n{{"rea\n"{R}"\n', "t.jsonl"))
    assert rows["reaction"].to_list() == [R, None, R]
    assert rows["error"][1].startswith("not JSON")


@pytest.mark.parametrize("v3000", [False, True])
def test_rdf_keeps_structures_and_fields(save, v3000):
    smiles = "C[C@H](N)C(=O)[O-].Brc1ccc2[nH]ccc2c1>>C[C@H](Nc1ccc2[nH]ccc2c1)C(=O)O"
    reaction = rdChemReactions.ChemicalReaction()
    *reactants, product = map(Chem.MolFromSmiles, smiles.replace(">>", ".").split("."))
    for molecule in (*reactants, product):
        Chem.Kekulize(molecule, clearAromaticFlags=True)
        rdDepictor.Compute2DCoords(molecule)
    for reactant in reactants:
        reaction.AddReactantTemplate(reactant)
    reaction.AddProductTemplate(product)
    block = rdChemReactions.ReactionToRxnBlock(reaction, forceV3000=v3000)
    fields = "$DTYPE RXN:VARIATION(1):YIELD\n$DATUM 61\n$DTYPE Solvent\n$DATUM DMF\n"
    rows = read(save(f"$RDFILE 1\n$RFMT\n{block}{fields}$RFMT\n$RXN\nbroken\n", "t.rdf"))
    assert rows.select("reaction", "yield_percent").rows() == [(smiles, 61), (None, None)]
    assert (names(rows)[0], rows["error"][1]) == ([("DMF", "solvent")], "the RXN block is not readable")
    assert read(save(block, "t.rxn"))["reaction"].to_list() == [smiles]


def test_reaxys_layout(save, shared):
    headers = (shared / "formats/reaxys_export_columns.txt").read_text().splitlines()
    record = {
        "Reaction ID": "123",
        "Reactant": "acetic acid; methylamine",
        "Product": "N-methylacetamide",
        "Reaction": R,
        "Temperature (Reaction Details) [C]": "0 - 20",
        "Pressure (Reaction Details) [Torr]": "760",
        "Yield": "81 percent",
        "Yield (numerical)": "81",
        "Reagent": "HATU; triethylamine",
        "Solvent (Reaction Details)": "dichloromethane",
    }
    records = [record, record | {"Number of Reaction Steps": "2"}, {"Reaction ID": "Copyright"}]
    lines = ["\t".join(headers), *("\t".join(r.get(header, "") for header in headers) for r in records)]
    rows = read(save("\n".join(lines), "export.tsv"))
    assert rows.select("id", "reaction", "temperature_c", "pressure_bar", "yield_percent").row(0) == (
        ("123", R, 20, 1.01325, 81)
    )
    assert names(rows)[0] == [("HATU", None), ("triethylamine", None), ("dichloromethane", "solvent")]
    assert rows["error"].to_list() == [None, "a route of several steps, not one reaction"]


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("az_eln_750.pb.gz", 750, {"temperature_c": 110, "yield_percent": 65.39, "year": 2008}),
        ("uspto-grants-1979_09.pb.gz", 755, {"source": "US04166732", "yield_basis": "patent"}),
        ("uspto_example_reactions.rsmi", 9, {"source": "US03930836", "year": 1976, "yield_basis": "patent"}),
        ("example_route.rdf", 2, {"reaction": "CCC=O>>CCC(=O)O"}),
        ("surf_template.txt", 5, {"temperature_c": 60, "time_h": 0.5, "yield_percent": 13}),
        ("minerva_Experimentalist_HTE_SURF.csv", 192, {"concentration_m": 0.332, "vial": "A1"}),
        ("hitea_buchwald.csv", 3083, {"yield_percent": 97, "yield_basis": "area percent"}),
    ],
)
def test_real_files(shared, name, count, first):
    if ".pb" in name:
        pytest.importorskip("ord_schema")
    rows = read(shared / "formats" / name)
    assert rows.height == rows["error"].null_count() == count
    assert rows.select(list(first)).row(0, named=True) == first


def test_ord_names_its_extra(save, monkeypatch):
    monkeypatch.setitem(sys.modules, "ord_schema.proto", None)
    with pytest.raises(RxnError, match="pip install ord-schema"):
        read(save(b"", "t.pb"))


def test_records():
    good = {"id": 7, "reaction": R, "base": ["DBU", "DIPEA"], "ligand": [], "temperature_c": 25, "batch": "x"}
    bad = [3, {}, "", {"reaction": R, "solvnet": "DMF"}, {"id": "k", "reaction": R, "time_h": "long"}]
    rows = from_records([R, good, *bad])
    assert rows.schema == pl.Schema(RAW)
    assert rows["id"].to_list() == ["row-1", "7", "row-3", "row-4", "row-5", "row-6", "k"]
    assert names(rows)[1] == [("DBU", "base"), ("DIPEA", "base"), ("none", "ligand")]
    assert rows["error"].is_null().to_list() == [True, True] + [False] * 5
    assert from_records([]).height == 0
