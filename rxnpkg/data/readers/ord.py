"""Datasets of the Open Reaction Database, through its own schema."""

from collections.abc import Iterator
from typing import Any

from upath import UPath

from rxnpkg.data.readers.table import Chosen, Record, Table, open_bytes
from rxnpkg.errors import RxnError

_HEADERS = [
    "id",
    "reaction",
    "temperature",
    "time",
    "pressure",
    "co_gas",
    "yield",
    "yield_basis",
    "source",
    "year",
]
_MOLES = {"MOLE": 1, "MILLIMOLE": 1e-3, "MICROMOLE": 1e-6, "NANOMOLE": 1e-9}
_ROLES = {"REAGENT": None, "CATALYST": None, "SOLVENT": "solvent"}
_UNITS = {"ATMOSPHERE": "atm", "PASCAL": "Pa", "KILOPASCAL": "kPa"}


def read(path: UPath, chosen: Chosen) -> Table:
    try:
        from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
        from ord_schema.proto import dataset_pb2
    except ImportError:
        raise RxnError("Open Reaction Database files need an extra: pip install ord-schema") from None

    def records() -> Iterator[Record]:
        # A dataset is one message, so it is parsed whole.
        try:
            with open_bytes(path) as stream:
                dataset = dataset_pb2.Dataset.FromString(stream.read())
        except DecodeError:
            raise RxnError("not a dataset of the Open Reaction Database") from None
        for row, reaction in enumerate(dataset.reactions, 1):
            yield _record(row, reaction)

    return Table.of(_HEADERS, records, yields_are_percent=True)


def _record(row: int, reaction: Any) -> Record:
    compounds = [compound for key in sorted(reaction.inputs) for compound in reaction.inputs[key].components]
    reactants = [c for c in compounds if _enum(c, "reaction_role") in ("REACTANT", "UNSPECIFIED")]
    structures = [smiles for compound in reactants if (smiles := _smiles(compound))]
    outcome = reaction.outcomes[0] if reaction.outcomes else None
    products = outcome.products if outcome else []
    product = max(products, key=lambda p: (p.is_desired_product, _enum(p, "reaction_role") == "PRODUCT"), default=None)
    if structures:
        text = ".".join(structures) + (f">>{made}" if product and (made := _smiles(product)) else "")
    else:
        text = _identifier(reaction, "REACTION_CXSMILES") or _identifier(reaction, "REACTION_SMILES") or ""

    amounts = [(not c.is_limiting, moles) for c in reactants if (moles := _moles(c))]
    reagents = [
        {
            "name": _identifier(compound, "NAME"),
            "smiles": _smiles(compound),
            "role": _ROLES[role],
            "equivalents": round(moles / min(amounts)[1], 6) if amounts and (moles := _moles(compound)) else None,
        }
        for compound in compounds
        if (role := _enum(compound, "reaction_role")) in _ROLES
    ]
    conditions, provenance = reaction.conditions, reaction.provenance
    temperature = _measure(conditions.temperature.setpoint)
    atmosphere = _enum(conditions.pressure.atmosphere, "type")
    percent, basis = _yield(product, outcome) if product else (None, None)
    cells = [
        reaction.reaction_id or None,
        text,
        temperature or ("rt" if _enum(conditions.temperature.control, "type") == "AMBIENT" else None),
        _measure(outcome.reaction_time) if outcome else None,
        _measure(conditions.pressure.setpoint),
        "true" if atmosphere == "CARBON_MONOXIDE" else None,
        percent,
        "patent" if provenance.patent else basis,
        provenance.patent or provenance.doi or provenance.publication_url or None,
        provenance.experiment_start.value or None,
    ]
    return Record(row, cells, reagents=[r for r in reagents if r["name"] or r["smiles"]])


def _yield(product: Any, outcome: Any) -> tuple[str | None, str | None]:
    """A stated yield comes before a calculated one, and both before a peak's area."""
    measured = [
        m for m in product.measurements if _enum(m, "type") in ("YIELD", "AREA") and m.percentage.HasField("value")
    ]
    if not measured:
        return None, None
    best = min(measured, key=lambda m: (_enum(m, "type") == "AREA", "CALCULATED" in m.details))
    analysis = outcome.analyses.get(best.analysis_key)
    method = _enum(analysis, "type") if analysis else ""
    basis: str | None
    if analysis and (analysis.is_of_isolated_species or method == "WEIGHT"):
        basis = "isolated"
    else:
        basis = "area percent" if _enum(best, "type") == "AREA" or method[:2] in ("LC", "GC") else None
    return f"{best.percentage.value:g}", basis


def _enum(message: Any, field: str) -> str:
    value = message.DESCRIPTOR.fields_by_name[field].enum_type.values_by_number.get(getattr(message, field))
    return value.name if value else ""


def _identifier(message: Any, kind: str) -> str | None:
    return next((item.value for item in message.identifiers if _enum(item, "type") == kind), None)


def _smiles(compound: Any) -> str | None:
    if smiles := _identifier(compound, "SMILES") or _identifier(compound, "CXSMILES"):
        return smiles.strip().partition(" ")[0]
    from rdkit import Chem

    inchi, block = _identifier(compound, "INCHI"), _identifier(compound, "MOLBLOCK")
    molecule = Chem.MolFromInchi(inchi) if inchi else Chem.MolFromMolBlock(block) if block else None
    return Chem.MolToSmiles(molecule) if molecule else None


def _moles(compound: Any) -> float:
    return compound.amount.moles.value * _MOLES.get(_enum(compound.amount.moles, "units"), 0)


def _measure(message: Any) -> str | None:
    unit = _enum(message, "units")
    return f"{message.value:g} {_UNITS.get(unit, unit)}" if message.HasField("value") else None
