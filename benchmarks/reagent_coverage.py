"""The share of reagent occurrences that resolve to a dictionary entry, by family.

    python benchmarks/reagent_coverage.py DATASET_OR_PARQUET_FILE

An occurrence is one distinct reagent in one row. Work-up agents are not in a dataset, so they do not count.
"""

import sys
from pathlib import Path

import polars as pl

from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.data.schema import ROLES


def main(path: Path) -> None:
    rows = pl.read_parquet(path / "reactions" / "*.parquet" if path.is_dir() else path)
    names = pl.concat_list(pl.col(role).fill_null([]) for role in ROLES).list.unique()
    used = rows.select("family", name=names).explode("name").drop_nulls()
    used = used.with_columns(known=pl.col("name").is_in(list(Chemistry.load().reagents.entries)))
    for (family,), group in used.sort("family").group_by("family", maintain_order=True):
        print(f"{family}: {group['known'].mean():.2%} of {len(group):,} occurrences")
        for name, count in group.filter(~pl.col("known"))["name"].value_counts(sort=True).head(10).rows():
            print(f"  {count:6,}  {name}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
