"""Lists of molecules, and the virtual library of products that two of them make."""

import logging
from collections import Counter
from functools import partial
from itertools import product as every_pair

import joblib
import polars as pl
from tqdm import tqdm

from rxnpkg import process, storage
from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.chem.families import Family
from rxnpkg.chem.reactions import read_sides
from rxnpkg.chem.recognition import parents
from rxnpkg.data.readers.source import open_source
from rxnpkg.data.readers.table import batched, open_text
from rxnpkg.errors import RowError, RxnError

log = logging.getLogger(__name__)

MOST_PAIRS = 500_000
_TASK_PAIRS = 2000


def read_molecules(place: str, column: str) -> pl.DataFrame:
    """`row`, `id` and `smiles` as written, with the `parent` that reacts or else an `error`.

    A salt's parent is its largest part, and a reaction's is its product.
    """
    path = storage.location(place)
    if path.name.lower().removesuffix(".gz").endswith((".smi", ".smiles")):
        with open_text(path) as text:
            lines = [line.strip().split(maxsplit=1) for line in text]
        listed = [
            (row, cells[0], cells[1] if cells[1:] else None)
            for row, cells in enumerate(lines, 1)
            if cells and cells[0].lower() != column.lower() and not cells[0].startswith("#")
        ]
    else:
        batches = open_source(place, [("reaction", column)]).batches()
        listed = [row for raw, _ in batches for row in raw.select("row", "reaction", "id").rows()]
    schema = {"row": pl.Int64, **dict.fromkeys(("smiles", "id", "parent", "error"), pl.String)}
    found = pl.DataFrame([(*row, *_parent(row[1])) for row in listed], schema, orient="row")
    if found["parent"].null_count() == len(found):
        raise RxnError(f"{place} holds no readable SMILES" + (f": {found['error'][0]}" if len(found) else ""))
    return found


def _parent(smiles: str | None) -> tuple[str | None, str | None]:
    try:
        reactants, _, products = read_sides(smiles)
        return parents(products or reactants)[0].smiles, None
    except RowError as error:
        return None, str(error)


def _fitting(family: Family, slot: int, molecules: list[str]) -> list[str]:
    return [smiles for smiles in molecules if family.template.sites(slot, smiles)]


def likeliest_family(chemistry: Chemistry, first: list[str], second: list[str]) -> Family:
    pairs = Counter({
        name: max(len(_fitting(family, slot, first)) * len(_fitting(family, 1 - slot, second)) for slot in (0, 1))
        for name, family in chemistry.families.items()
        if len(family.sites) == 2
    })  # fmt: skip
    (name, most), (rival, next_most) = pairs.most_common(2)
    if not most:
        raise RxnError("No family's template joins these two lists: give your own with --family")
    if next_most == most:
        raise RxnError(f"These lists fit both {name} and {rival}: choose one with --family")
    return chemistry.families[name]


def enumerate_products(family: Family, first: list[str], second: list[str]) -> pl.DataFrame:
    """`first`, `second` and the `product` of their most reactive sites, for each pair that has one."""
    if len(family.sites) != 2:
        raise RxnError(f"The {family.name} family has no template that joins two substrates")
    if (count := len(first) * len(second)) > MOST_PAIRS:
        raise RxnError(f"These lists make {count:,} pairs, and the limit is {MOST_PAIRS:,}")
    log.info("Enumerating the %s products of %d and %d substrates", family.name, len(first), len(second))
    tasks = list(batched(every_pair(first, second), _TASK_PAIRS))
    done = process.in_processes(partial(_joined, family), tasks, joblib.cpu_count() if len(tasks) > 2 else 1)
    found = [row for rows in tqdm(done, total=len(tasks), unit=" parts", disable=None) for row in rows]
    if not found:
        raise RxnError(f"No pair from these lists fits the {family.name} template")
    products = pl.DataFrame(found, ["first", "second", "product"], orient="row")
    return products.unique("product", keep="first", maintain_order=True)


def _joined(family: Family, pairs: list[tuple[str, str]]) -> list[tuple[str, str, str]]:
    # Either list may fill either of the template's places.
    outcomes = ((pair, [*family.template.propose(pair), *family.template.propose(pair[::-1])]) for pair in pairs)
    return [(*pair, min(each).product) for pair, each in outcomes if each]
