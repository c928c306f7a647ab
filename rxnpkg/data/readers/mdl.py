"""MDL's RXN and RDF files. An RDF's data fields become columns, and rows count reactions."""

import re
from collections import Counter
from collections.abc import Iterator

from rdkit import Chem, rdBase
from rdkit.Chem import rdChemReactions
from upath import UPath

from rxnpkg.data.readers.table import Chosen, Record, Table, open_text, unique_headers
from rxnpkg.errors import RxnError


def read(path: UPath, chosen: Chosen) -> Table:
    names = list({name: None for block in _blocks(path) for name in _fields(block)})
    # `RXN:VARIATION(1):YIELD` is headed `YIELD`, unless another field ends alike.
    endings = [name.rpartition(":")[2] for name in names]
    times = Counter(endings)
    short = [end if times[end] == 1 else name for name, end in zip(names, endings, strict=True)]

    def records() -> Iterator[Record]:
        for row, block in enumerate(_blocks(path), 1):
            fields, reaction = _fields(block), _reaction(block)
            error = None if reaction else "the RXN block is not readable"
            yield Record(row, [reaction, *(_datum(fields.get(name, "")) for name in names)], error)

    return Table.of(unique_headers(["reaction", *short]), records)


def _blocks(path: UPath) -> Iterator[str]:
    """Each reaction with its data fields."""
    lines: list[str] = []
    with open_text(path) as text:
        for line in text:
            if line.startswith("$RXN") and lines:
                yield "".join(lines)
                lines = []
            if line.startswith("$RXN") or (lines and not line.startswith("$RFMT")):
                lines.append(line.rstrip("\r\n") + "\n")
    if not lines:
        raise RxnError("it holds no $RXN block")
    yield "".join(lines)


def _fields(block: str) -> dict[str, str]:
    fields = (field.partition("\n$DATUM") for field in re.split(r"^\$DTYPE", block, flags=re.MULTILINE)[1:])
    return {name.strip(): datum.strip() for name, _, datum in fields}


def _datum(text: str) -> str | None:
    if not text.startswith("$MFMT"):
        return text.replace("+\n", "").replace("\n", " ") or None
    molecule = Chem.MolFromMolBlock(text.partition("\n")[2], sanitize=False)
    return Chem.MolToSmiles(molecule) if molecule else "unreadable structure"


def _reaction(block: str) -> str | None:
    try:
        with rdBase.BlockLogs():
            reaction = rdChemReactions.ReactionFromRxnBlock(block, sanitize=True, removeHs=True)
    except (ValueError, RuntimeError):
        return None
    if reaction is None:
        return None
    sides = reaction.GetReactants(), reaction.GetAgents(), reaction.GetProducts()
    return ">".join(".".join(map(Chem.MolToSmiles, side)) for side in sides)
