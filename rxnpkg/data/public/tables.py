"""Each public set's original files, as one table with the usual headers."""

import io

import polars as pl

Files = dict[str, bytes]

_USPTO = {
    "above": "uspto_yields_above.csv",
    "below": "uspto_yields_below.csv",
    "tpl": "tpl.csv",
    "50k": "schneider50k.tsv",
}
_BUCHWALD = "Dreher_and_Doyle_input_data.xlsx"
_SUZUKI = "Suzuki-Miyaura/aap9112_Data_File_S1.xlsx"
_SUZUKI_SPLITS = {f"random_split_{n}": f"Suzuki-Miyaura/random_splits/random_split_{n}.tsv" for n in range(10)}
_AZ = "az/az_no_rdkit.csv"
ARCHIVE_MEMBERS = {*_USPTO.values(), _BUCHWALD, _SUZUKI, *_SUZUKI_SPLITS.values(), _AZ}


def uspto(files: Files) -> pl.DataFrame:
    extracts = []
    for extract, member in _USPTO.items():
        table = pl.read_csv(files[member], separator="\t" if member.endswith(".tsv") else ",")
        extracts.append(
            table.select(
                _numbered(f"uspto-{extract}"),
                pl.col("rxn").alias("reaction"),
                pl.col("^(yield|source)$"),
                yield_basis=pl.lit("patent"),
            )
        )
    # The extracts overlap. With each product's rows together, curation meets most molecules in one batch.
    first_seen = pl.int_range(pl.len()).alias("position")
    product = pl.col("reaction").str.split(">").list.last().alias("product")
    return (
        pl.concat(extracts, how="diagonal")
        .with_columns(first_seen, product)
        .sort(pl.col("position").min().over("product"), "position")
        .drop("position", "product")
    )


def buchwald_hartwig(files: Files) -> pl.DataFrame:
    training_rows = {f"FullCV_{n:02}": 2767 for n in range(1, 11)}
    training_rows |= {"Test1": 3057, "Test2": 3055, "Test3": 3058, "Test4": 3055}
    sheets = pl.read_excel(io.BytesIO(files[_BUCHWALD]), sheet_name=list(training_rows))
    well = ["Ligand", "Additive", "Base", "Aryl halide"]
    table = sheets["FullCV_01"]
    for name, rows in training_rows.items():
        table = table.join(sheets[name].select(*well, _split(name, rows)), on=well, maintain_order="left")
    return table.select(
        _numbered("buchwald-hartwig"),
        *training_rows,
        reaction=pl.col("Aryl halide") + ".Cc1ccc(N)cc1",
        family=pl.lit("cn"),
        # Every ligand was used as this palladacycle's complex.
        metal_smiles=pl.lit("Nc1ccccc1-c1ccccc1[Pd]OS(=O)(=O)C(F)(F)F"),
        ligand_smiles="Ligand",
        base_smiles="Base",
        additive_smiles="Additive",
        solvent=pl.lit("DMSO"),
        temperature_c=60,
        time_h=16,
        yield_percent="Output",
        yield_basis=pl.lit("area percent"),
    )


def suzuki_hte(files: Files) -> pl.DataFrame:
    table = pl.read_excel(io.BytesIO(files[_SUZUKI]), infer_schema_length=None).with_row_index()
    for name, member in _SUZUKI_SPLITS.items():
        split = pl.read_csv(files[member], separator="\t")
        split = split.select(_split(name, 4032), index=pl.first().cast(pl.UInt32))
        table = table.join(split, on="index", maintain_order="left")
    quinolines = {
        "1a": "Clc1ccc2ncccc2c1",
        "1b": "Brc1ccc2ncccc2c1",
        "1c": "O=S(=O)(Oc1ccc2ncccc2c1)C(F)(F)F",
        "1d": "Ic1ccc2ncccc2c1",
        "1e": "OB(O)c1ccc2ncccc2c1.Cl",
        "1f": "CC1(C)OB(c2ccc3ncccc3c2)OC1(C)C",
        "1g": "F[B-](F)(F)c1ccc2ncccc2c1.[K+]",
    }
    indazole = "Cc1ccc2c(cnn2C2CCCCO2)c1"
    groups = {"2a": "B(O)O", "2b": "B1OC(C)(C)C(C)(C)O1", "2c": "[B-](F)(F)F.[K+]", "2d": "Br"}
    ligands = {"P(Ph)3": "PPh3", "P(Cy)3": "PCy3"}
    # The V2 runs are conditions of their own, so they keep names of their own.
    solvent = pl.col("Solvent_1_Short_Hand").replace({"MeOH/H2O_V2 9:1": "MeOH_V2"})
    return table.select(
        _numbered("suzuki-hte"),
        *_SUZUKI_SPLITS,
        reactant_1=pl.col("Reactant_1_Short_Hand").str.head(2).replace_strict(quinolines),
        reactant_2=indazole + pl.col("Reactant_2_Name").str.head(2).replace_strict(groups),
        product=pl.lit(indazole + "-c1ccc2ncccc2c1"),
        metal="Catalyst_1_Short_Hand",
        ligand=pl.col("Ligand_Short_Hand").str.strip_chars().replace(ligands),
        base="Reagent_1_Short_Hand",
        solvent=solvent + "; water",
        metal_equiv="Catalyst_1_eq",
        ligand_equiv="Ligand_eq",
        base_equiv=pl.when(pl.col("Reagent_1_Short_Hand") != "None").then("Reagent_1_eq"),
        temperature_c=100,
        time_min=1,
        yield_percent="Product_Yield_PCT_Area_UV",
        yield_basis=pl.lit("area percent"),
    )


def az_eln(files: Files) -> pl.DataFrame:
    def recorded(column: str) -> pl.Expr:
        return pl.when(pl.col(column) > 0).then(column)

    # The ligand follows the reactants, in three fragments if it is a ferrocene. The metal is not given.
    parts = pl.col("reactant_smiles").str.extract_groups(r"^(.*?)\.([^.]+\.[^.]+\.\[Fe\]|[^.]+)$").struct
    scale = pl.min_horizontal("amine_amount", "halide_amount")
    return pl.read_csv(files[_AZ], infer_schema_length=None).select(
        _numbered("az-eln"),
        reaction=parts[0] + ">>" + pl.col("product_smiles"),
        ligand_smiles=parts[1],
        base_smiles="base_smiles",
        solvent_smiles="solvent_smiles",
        temperature_c=recorded("temperature"),
        **{f"{role}_equiv": recorded(f"{role}_amount") / scale for role in ("metal", "ligand", "base")},
        concentration_m=scale / recorded("reaction_volume"),
        yield_percent="yield",
        yield_basis=pl.lit("isolated"),
        scale_mol=scale,
        entry="id",
    )


def amide_hte(files: Files) -> pl.DataFrame:
    """The rows' own codes give the additive: HBTU's carry that of HOBt, which the paper's Table 2 omits."""
    tables = [
        pl.read_csv(content, infer_schema=False).select(
            "class",
            id="amide-hte-" + pl.col("idx"),
            amine="sub_1_smiles",
            acid="sub_2_smiles",
            product="product_smiles",
            activator=pl.lit("EDC.HCl" if activator == "EDC" else activator),
            additive=pl.col("Additive_ID").replace_strict({"A1": "none", "A4": "HOBt"}),
            base=pl.col("Base_ID").replace_strict({"B1": "none", "B7": "DIPEA"}),
            solvent=pl.lit("DMF"),
            yield_percent=pl.col("yield").cast(pl.Float64) * 100,
            yield_basis=pl.lit("area percent"),
            source="name0",
        )
        for activator, content in files.items()
    ]
    return pl.concat(tables)


def _numbered(prefix: str) -> pl.Expr:
    return pl.format(prefix + "-{}", pl.int_range(1, pl.len() + 1)).alias("id")


def _split(name: str, training_rows: int) -> pl.Expr:
    """The published files list their training rows first."""
    in_training = pl.int_range(pl.len()) < training_rows
    return pl.when(in_training).then(pl.lit("train")).otherwise(pl.lit("test")).alias(name)
