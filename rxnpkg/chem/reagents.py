"""The reagent dictionary: from any name or drawing of a reagent to the one name that chemists write."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from rxnpkg.chem.fragments import TRANSITION_METALS, Assembler, Pieces, Recipe, pieces, pieces_of
from rxnpkg.chem.molecules import Molecule, canonical, molecule, structure
from rxnpkg.chem.reagent_files import Reagent

_MAX_NAME = 300
_IGNORED_IN_NAMES = re.compile(r"[\s\-‐–−·•⋅.*,'′’()\[\]{}]")
_QUALIFIER = re.compile(
    r"""\b(?:aq|aqueous|anhyd|anhydrous|dry|degassed|sat|satd|saturated|solid|solution|powder)\b\.?
    | (?<![\w.,(-])\(?\d+(?:[.,]\d+)?\ ?(?:M\b|N\b|(?:mol|wt)?\ ?%|eq(?:uiv)?\b\.?)(?:\ in\ .*)?
    | \b(?:mono|di|tri|tetra|penta|hexa|hepta|octa|deca|hemi|sesqui)?hydrate\b
    | [·•⋅.*]\ ?[\dx]*\ ?(?:H2O|CH2Cl2|DCM|CHCl3)$
    | \b(?:CH2Cl2|DCM|CHCl3|dichloromethane|chloroform)\ (?:adduct|complex)
    | \bcomplex\ with\ dichloromethane""",
    re.IGNORECASE | re.VERBOSE,
)
_RATIO = re.compile(r"[\s(=,]+\d[\d.]*(?: ?[:/] ?\d[\d.]*)+[\s,]*(?:v/v)?\)?$|^\d[\d.]*(?:[:/]\d[\d.]*)+\s")
_SEPARATOR = re.compile(r"/|:|\s\+\s|,\s|\sand\s")
_ORGANIC = {"C", "N", "O", "S", "F", "Cl", "Br", "I", "B", "Si"}
_SOLVATES = ("O", "ClCCl", "ClC(Cl)Cl")
_SPECTATORS = {"[Li+]", "[Na+]", "[K+]", "[Cs+]", "[Cl-]", "[Br-]", "[I-]", "[H+]", "[Fe]"}
_METAL_WORDS = re.compile(r"Pd|Ni(?![a-z])|Cu(?![a-z])|Rh(?![a-z])|(?i:pallad|nickel|copper|cobalt|rhodium)")


class Reagents:
    """Later entries replace earlier ones of the same name, and take over their synonyms and structures."""

    def __init__(self, entries: Iterable[Reagent], additions: Iterable[Reagent] = ()) -> None:
        self.entries = {entry.name: entry for entry in entries}
        own = {entry.name: entry for entry in additions}
        for name, entry in own.items():
            if old := self.entries.pop(name, None):
                own[name] = entry._replace(smiles=entry.smiles + old.smiles, synonyms=entry.synonyms + old.synonyms)
        self.entries = own | self.entries
        self._by_name: dict[str, str] = {}
        self._by_structure: dict[str, str] = {}
        recipes = []
        for name, entry in self.entries.items():
            for synonym in (name, *entry.synonyms):
                self._by_name.setdefault(name_key(synonym), name)
            for position, smiles in enumerate(entry.smiles):
                fragments = sorted(molecule(part).smiles for part in smiles.split("."))
                self._by_structure.setdefault(".".join(fragments), name)
                recipes.append(Recipe(name, Counter(pieces_of(fragments)), lenient=position == 0))
        self._assembler = Assembler(recipes)
        self.name = lru_cache(maxsize=1 << 14)(self._name)
        self._fragments = {part for smiles in self._by_structure for part in smiles.split(".")}

    def known(self, name: str) -> bool:
        return self.name(name) in self.entries

    def smiles(self, name: str) -> str | None:
        """The structure of a dictionary name, or the name itself if it is a SMILES."""
        if entry := self.entries.get(self.name(name)):
            return canonical(entry.smiles[0]) if entry.smiles else None
        return name if structure(name) else None

    def roles(self, name: str) -> tuple[str, ...]:
        """The roles of a dictionary name, usual one first, or a guess for any other name."""
        if entry := self.entries.get(name):
            return entry.roles
        if smiles := structure(name):
            return (_guess_role(smiles),)
        if _METAL_WORDS.search(name):
            return ("metal",)
        if entry := self.entries.get(self.name(_stem(name))):
            return entry.roles
        return ("ligand",) if re.search(r"phos\b|phosphine|phosphino", name, re.I) else ("additive",)

    def identify(self, name: str | None, smiles: str | None) -> tuple[str, ...]:
        """The reagents in one stated cell, which may be a mixture. Unknown ones keep their text."""
        named = self._split(name) if name else ()
        if not smiles or (named and all(part in self.entries for part in named)):
            return named
        drawn = self._split(smiles)
        if not name:
            return drawn
        # THF_V2 is drawn as THF, but whoever named it meant to tell the two apart.
        is_variant = (self.name(_stem(name)),) == drawn
        return drawn if not is_variant and all(part in self.entries for part in drawn) else named

    def assemble(self, compounds: Iterable[str]) -> tuple[list[str], list[str]]:
        """The reagents among canonical agents, and the ions that no salt accounts for."""
        names, fragments = [], []
        for compound in compounds:
            if ("." in compound or "@" in compound) and (name := self._from_structure(compound)):
                names.append(name)
            else:
                fragments += compound.split(".")
        _, found, left_over = self._assembler.assemble(pieces_of(fragments))
        if not left_over:
            return [*names, *found], []
        # An unknown molecule or complex stays whole, as it was drawn.
        unknown = [f for f in fragments if not molecule(f).charge and _is_broken(pieces(f), left_over)]
        if unknown:
            fragments = [fragment for fragment in fragments if fragment not in unknown]
            _, found, left_over = self._assembler.assemble(pieces_of(fragments))
        # One ion too many, beside a salt of that ion, is a miscount.
        spare = Counter(left_over)
        pool = Counter(pieces_of(fragments))
        ions = [ion for ion in left_over if ion not in _SPECTATORS or spare[ion] == pool[ion]]
        return [*names, *found, *unknown], sorted(ions)

    def cost(self, compounds: Iterable[str]) -> int:
        """Lower for agents that make fewer and more complete reagents."""
        return self._assembler.assemble(pieces_of(part for whole in compounds for part in whole.split("."))).cost

    def _name(self, text: str) -> str:
        """The dictionary name for a name, synonym, CAS number or SMILES, or else the text itself."""
        text = text.strip()
        if text in self.entries:  # (COCl)2 and CoCl2 differ only in case and punctuation.
            return text
        if len(text) <= _MAX_NAME and (name := self._by_name.get(name_key(text))):
            return name
        if smiles := structure(text):
            return self._from_structure(smiles) or text
        plain = _QUALIFIER.sub("", unicodedata.normalize("NFKC", text[:_MAX_NAME]))
        return self._by_name.get(name_key(plain), text)

    def holds(self, fragment: Molecule) -> bool:
        """Whether the fragment is a known reagent, or part of one."""
        if fragment.smiles in self._fragments or fragment.smiles in self._assembler:
            return True
        # Cutting up every substrate would be slow, and only phosphines and complexes have many drawings.
        if fragment.elements.keys() <= _ORGANIC:
            return False
        return all(piece in self._assembler for piece in pieces(fragment.smiles))

    def _from_structure(self, smiles: str) -> str | None:
        fragments = sorted(smiles.split("."))
        if name := self._by_structure.get(".".join(fragments)):
            return name
        dry = [fragment for fragment in fragments if fragment not in _SOLVATES]
        _, names, left_over = self._assembler.assemble(pieces_of(dry or fragments))
        if left_over or len(set(names)) != 1:
            return None
        is_hydrate = len(dry) < len(fragments)
        return None if is_hydrate and self.entries[names[0]].roles[0] == "solvent" else names[0]

    def _split(self, text: str) -> tuple[str, ...]:
        name = self.name(text)
        if name in self.entries:
            return (name,)
        if smiles := structure(name):
            names, ions = self.assemble(smiles.split("."))
            is_mixture = not ions and all(part in self.entries for part in names)
            if is_mixture:
                return tuple(sorted(set(names)))
            # Abbreviations such as PS or NCS happen to be SMILES too, and are kept as written.
            return (name if name.isalpha() and name.isupper() and "C" not in name else smiles,)
        if len(name) > _MAX_NAME:
            return (name,)
        mixture = _RATIO.sub("", name)
        if ";" in mixture:
            return tuple(part for item in mixture.split(";") if item.strip() for part in self._split(item))
        parts = tuple(self.name(part) for part in _SEPARATOR.split(mixture) if part.strip())
        if any(part in self.entries for part in parts):
            return parts
        # These signs occur within names too, so they separate only two known ones.
        for sign in re.finditer("[+,-]", mixture):
            parts = self.name(mixture[: sign.start()]), self.name(mixture[sign.end() :])
            if all(part in self.entries for part in parts):
                return parts
        return (name,)


def name_key(text: str) -> str:
    """The same for names that differ only in case, spacing or punctuation."""
    if cas := re.fullmatch(r"0*(\d{2,7})-(\d\d)-0?(\d)", text):  # Spreadsheets pad these as dates.
        return "#" + "".join(cas.groups())
    return _IGNORED_IN_NAMES.sub("", unicodedata.normalize("NFKC", text)).casefold()


def _stem(name: str) -> str:
    return re.split(r"[_\s]", name.strip(), maxsplit=1)[0]


def _is_broken(parts: Pieces, left_over: Pieces) -> bool:
    if len(parts) == 1:
        return parts[0] in left_over and parts[0] not in _SPECTATORS
    return any(part in left_over and part not in _SPECTATORS for part in parts)


def _guess_role(smiles: str) -> str:
    elements = molecule(smiles).elements
    if "P" in elements and elements.get("C", 0) > 8 and not re.search(r"P\+|P-|P\(=|=P", smiles):
        return "metal" if TRANSITION_METALS & elements.keys() - {"Fe"} else "ligand"
    if TRANSITION_METALS & elements.keys():
        return "metal"
    is_basic_anion = "[O-]" in smiles and not elements.keys() & {"S", "N", "Cl", "I"}
    return "base" if is_basic_anion else "additive"
