"""What each of a table's headers means: the usual ones are recognised, and the user names the rest."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from rxnpkg.data import values
from rxnpkg.data.schema import QUANTITIES, ROLES
from rxnpkg.errors import RxnError
from rxnpkg.settings.data import column_pairs

ColumnChoices = Sequence[str] | Mapping[str, str | Sequence[str]] | None
"""`ROLE=HEADER` pairs, or a mapping from each role to one or several headers."""

REAGENT_KINDS = (*ROLES, "catalyst", "reagent")
SCALES = {
    "temperature_c": values.TEMPERATURE,
    "time_h": values.TIME,
    "pressure_bar": values.PRESSURE,
    "concentration_m": values.CONCENTRATION,
} | {name: values.EQUIVALENTS for name in QUANTITIES if name.endswith("_equiv")}

# Headers are matched as lower-case words, with optional spaces. Of several that match, the earliest wins.
_SINGLE = {
    "reaction": [
        "(reaction|rxn) (cx)?smiles",
        "reactions?|rxns?",
        "(canonical|canonic|mapped|original|unmapped) (reaction|rxn)( smiles)?|smiles|rsmi",
    ],
    "id": ["id", "(reaction|rxn|experiment) (id|no|number)"],
    "family": ["family"],
    "yield_basis": ["(product 1? )?yield (basis|type)"],
    "yield_percent": [
        "yield (%|percent|pct|numerical)",
        "(% )?yield|(percent|fractional) yield",
        "(% )?isolated yield.*|yield isolated.*",
        "(% )?(product 1?|reaction|rxn|assay|nmr|[hu]plc|[lg]c(ms)?) yield( (%|percent|pct|area|uv))*",
        "yield( (%|in|percent|pct|area|uv|fraction|frac|assay|nmr|[hu]plc|[lg]c(ms)?))+",
        "(product 1? )?(area (%|percent|pct)|lcap)|output",
    ],
    "source": ["source", "source id|patent( number| no| id)?|notebook( id| page)?|eln( id)?|doi|references?"],
    "year": ["year"],
    "co_gas": ["co (gas|g)"],
}
_MEASURED = {
    "temperature_c": "(?:reaction |rxn )?(?:temperature|temp)|reaction t|t(?= ?(?:deg ?)?[ck]$)",
    "time_h": "(?:reaction |rxn |residence )?(?:time|duration)|t(?= ?(?:h|min)$)",
    "pressure_bar": "pressure",
    "concentration_m": "concentration|conc",
}
# These may come several times, numbered, and each as a structure, a name and an amount.
_COMPONENTS = {
    "reactant": "reactants?|substrates?|starting (?:materials?|mat)|sm|sub|educts?|amine|aniline"
    "|(?:carboxylic |boronic )?acid|(?:aryl )?(?:halide|bromide|chloride)"
    "|boronate|boronic ester|(?:organo)?boron|organozinc"
    "|nucleophile|electrophile|(?:coupling )?partner|alkyne|alkene|enyne",
    "product": "products?",
    "metal": "metals?(?: source)?|(?:pd|palladium) source|pre catalyst",
    "ligand": "ligands?",
    "base": "bases?",
    "solvent": "(?:co )?solvents?",
    "additive": "additives?",
    "activator": "activators?|(?:coupling|activation|activating) (?:re)?agent",
    "catalyst": "catalysts?",
    "reagent": "(?:re)?agents?",
}
_PARTS = {
    "smiles": "smiles|structure",
    "name": "names?|short hand",
    "equivalents": "eq|equivs?|equivalents?|(?:loading )?mol (?:%|percent|pct)",
}
_ALIASES = {"yield": "yield_percent", "temperature": "temperature_c", "time": "time_h"}
_ALIASES |= {"pressure": "pressure_bar", "concentration": "concentration_m"}
KINDS = (*_SINGLE, *SCALES, *_COMPONENTS, "other")


@dataclass(frozen=True)
class Meaning:
    kind: str
    # The columns of one component, such as its name and its amount, share a group.
    group: str = ""
    # `smiles`, `name`, `equivalents`, or empty where a cell may hold a name or a structure.
    part: str = ""
    unit: str = ""
    rank: int = 0


def _words(header: str) -> str:
    header = re.sub(r"\(reaction details\)", "", header.lower()).replace("℃", " c")
    return " ".join(re.findall(r"[a-z]+|\d+|%", header))


def _match(pattern: str, words: str) -> re.Match[str] | None:
    return re.fullmatch(pattern.replace(" ?", " ").replace(" ", " ?"), words)


@lru_cache(maxsize=4096)
def recognise(header: str) -> Meaning | None:
    if len(header) > 60:
        return None
    words = _words(header)
    if (name := words.replace(" ", "_")) in SCALES:
        return Meaning(name)
    for kind, patterns in _SINGLE.items():
        for rank, pattern in enumerate(patterns):
            if _match(pattern, words):
                return Meaning(kind, rank=rank)
    for kind, pattern in _MEASURED.items():
        if found := _match(f"(?:{pattern})(?: in)?(.*)", words):
            unit = values.unit_name(found[1])
            if not found[1] or unit in SCALES[kind].units:
                return Meaning(kind, unit=unit, rank=1 if unit else 2)
    for kind, pattern in _COMPONENTS.items():
        for part, ending in {"": "", **_PARTS}.items():
            label = r"(\d+|[ab]\b|)"
            if found := _match(f"({pattern}) {label} (?:{ending}) {label}", words):
                unit = "mol%" if re.search(r"mol ?[%p]", words) else ""
                return Meaning(kind, "".join(found.groups()).replace(" ", ""), part, unit)
    return None


def choices(columns: ColumnChoices) -> list[tuple[str, str]]:
    """The user's mapping as (kind, header) pairs."""
    pairs = []
    for pair in column_pairs(columns) or ():
        role, _, header = pair.partition("=")
        role = role.strip().lower()
        usual = recognise(role)
        kind = role if role in KINDS else _ALIASES.get(role)
        if not kind and usual and usual.kind in _COMPONENTS and usual.part != "equivalents":
            kind = usual.kind
        if not kind or not header.strip():
            raise RxnError(f"--column {pair}: write ROLE=HEADER, where ROLE is one of {', '.join(KINDS)}")
        pairs.append((kind, header))
    return pairs


def is_header(cells: Sequence[str], chosen: Sequence[tuple[str, str]]) -> int:
    """How much a row looks like the header of a table of reactions: 0 if it names no column of structures."""
    named = {_plain(header): kind for kind, header in chosen}
    kinds = [named.get(_plain(cell)) or (usual.kind if (usual := recognise(cell)) else "") for cell in cells]
    return sum(map(bool, kinds)) if {"reaction", "reactant"} & set(kinds) else 0


def _plain(header: str) -> str:
    return " ".join(header.lower().split())


def assign(
    headers: Sequence[str], chosen: Sequence[tuple[str, str]], holds_reactions: Sequence[str] = ()
) -> dict[str, Meaning]:
    """The meaning of each header that has one. `holds_reactions` are the columns seen to hold a `>`."""
    stated = _stated(headers, chosen)
    usual = {h: meaning for h in headers if h not in stated and (meaning := recognise(h))}
    # The user's choice replaces ours, except among components, where it adds to the usual ones.
    replaced = {meaning.kind for meaning in stated.values()} - {*REAGENT_KINDS, "reactant"}
    if any(meaning.kind == "reactant" for meaning in stated.values()):
        replaced.add("reaction")
    usual = {header: meaning for header, meaning in usual.items() if meaning.kind not in replaced}

    for kind in (*_SINGLE, *SCALES):
        rivals = [header for header, meaning in usual.items() if meaning.kind == kind]
        for header in sorted(rivals, key=lambda h: (h not in holds_reactions, usual[h].rank))[1:]:
            del usual[header]
    # Beside columns of reactants, a `reaction` column without reactions holds a label.
    labels = [h for h, m in usual.items() if m.kind == "reaction" and h not in holds_reactions]
    if labels and any(meaning.kind == "reactant" for meaning in usual.values()):
        del usual[labels[0]]
    meanings = usual | stated
    whole = any(meaning.kind == "reaction" for meaning in meanings.values())
    result = {
        header: meanings[header]
        for header in headers
        if header in meanings and meanings[header].kind != "other" and _is_used(header, meanings, whole)
    }
    if not any(meaning.kind in ("reaction", "reactant") for meaning in result.values()):
        raise RxnError(
            "no column of reactions or reactants is recognised. Name one with --column reaction=HEADER or "
            f"--column reactant=HEADER. {_found(headers)}"
        )
    return result


def in_units_row(meanings: dict[str, Meaning], cells: Mapping[str, str | None]) -> dict[str, Meaning]:
    """The meanings that a row under the header gives units to. None, if it is a row of data."""
    if any(re.search(r"[\d>]", cells.get(header) or "") for header in meanings):
        return {}
    found = {}
    for header, meaning in meanings.items():
        scale = values.EQUIVALENTS if meaning.part == "equivalents" else SCALES.get(meaning.kind)
        if scale and (unit := values.unit_name(cells.get(header) or "")) in scale.units:
            found[header] = replace(meaning, unit=unit)
    return found


def _is_used(header: str, meanings: dict[str, Meaning], whole: bool) -> bool:
    meaning = meanings[header]
    if meaning.kind not in _COMPONENTS:
        return True
    parts = {m.part for m in meanings.values() if (m.kind, m.group) == (meaning.kind, meaning.group)}
    if meaning.kind in REAGENT_KINDS:
        return parts != {"equivalents"}
    if whole and meaning.kind == "reactant":
        return False
    return meaning.part == "smiles" or (not meaning.part and "smiles" not in parts)


def _stated(headers: Sequence[str], chosen: Sequence[tuple[str, str]]) -> dict[str, Meaning]:
    stated = {}
    for rank, (kind, wanted) in enumerate(chosen):
        matches = [h for h in headers if h == wanted] or [h for h in headers if _plain(h) == _plain(wanted)]
        if not matches:
            raise RxnError(f"there is no column {wanted!r}. {_found(headers)}")
        header = matches[0]
        if (usual := recognise(header)) and usual.kind == kind:
            part = "smiles" if kind in ("reactant", "product") else usual.part
            stated[header] = replace(usual, rank=rank, part=part)
        else:
            stated[header] = Meaning(kind, header, unit=_unit(header, kind), rank=rank)
    return stated


def _unit(header: str, kind: str) -> str:
    """The unit that ends a header of the user's own, as in `Bath (K)`."""
    words = _words(header).split()
    endings = (values.unit_name("".join(words[-n:])) for n in (2, 1) if len(words) > n)
    return next((unit for unit in endings if kind in SCALES and unit in SCALES[kind].units), "")


def _found(headers: Sequence[str]) -> str:
    shown = ", ".join(repr(header[:40]) for header in headers[:60])
    return f"The headers are {shown}{', ...' if len(headers) > 60 else ''}"
