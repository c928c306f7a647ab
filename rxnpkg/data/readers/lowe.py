"""Daniel Lowe's `.rsmi` files of patent reactions, with or without their header."""

from upath import UPath

from rxnpkg.data.readers import delimited
from rxnpkg.data.readers.table import Chosen, Table, open_text

HEADERS = ["ReactionSmiles", "PatentNumber", "ParagraphNum", "Year", "TextMinedYield", "CalculatedYield"]
# The yield that the text states, or else the one calculated from its amounts.
_YIELDS = [("yield_percent", "TextMinedYield"), ("yield_percent", "CalculatedYield")]


def read(path: UPath, chosen: Chosen) -> Table:
    with open_text(path) as text:
        first = text.readline()
    if ">" in first and first.count("\t") == len(HEADERS) - 1:
        return Table.of(HEADERS, lambda: delimited.records(path, "\t", 0, len(HEADERS)))
    return delimited.read(path, chosen)


def adapt(table: Table) -> Table:
    if not set(HEADERS) <= set(table.headers):
        return table
    return Table(table.headers, table.batches, _YIELDS, yield_basis="patent", yields_are_percent=True)
