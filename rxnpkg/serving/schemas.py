"""The API's limits, requests and replies."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

from rxnpkg.chem.molecules import MAX_ATOMS, MAX_TEXT
from rxnpkg.data.schema import QUANTITIES, ROLES
from rxnpkg.settings.answering import MOST_CONDITIONS

BODY_BYTES = 10 * 2**20
REACTIONS = 1000
TABLE_ROWS = 10_000
LIMITS = {
    "body_bytes": BODY_BYTES,
    "reactions": REACTIONS,
    "table_rows": TABLE_ROWS,
    "heavy_atoms": MAX_ATOMS,
    "characters": MAX_TEXT,
}

_EXAMPLE = "COC(=O)c1cncc(Br)c1.COc1ccc(B(O)O)cc1"
_TEXT = {"type": "string"}
_FIELDS = {
    "reaction": _TEXT,
    "id": _TEXT,
    **{role: {"anyOf": [_TEXT, {"type": "array", "items": _TEXT}]} for role in ROLES},
    **{quantity: {"type": "number"} for quantity in QUANTITIES},
}

# Described but not validated here, so that a bad item fails alone.
Item = Annotated[
    Any, WithJsonSchema({"anyOf": [_TEXT, {"type": "object", "properties": _FIELDS, "required": ["reaction"]}]})
]
Smiles = Annotated[str, Field(max_length=MAX_TEXT, examples=[_EXAMPLE])]
Names = Annotated[list[Annotated[str, Field(max_length=300)]], Field(max_length=2000, default_factory=list)]


class _Described(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Constrained(_Described):
    stock: Names
    """Recommend only these reagents, and water."""
    exclude: Names
    """Never recommend these reagents."""


class PredictRequest(Constrained):
    model_config = ConfigDict(json_schema_extra={"examples": [{"reactions": [_EXAMPLE]}]})

    reactions: list[Item] = Field(max_length=REACTIONS)
    """Reaction SMILES, substrates alone, or objects that also give an id and conditions."""
    top: int = Field(5, ge=1, le=MOST_CONDITIONS)
    """How many sets of conditions to give."""


class PlateRequest(Constrained):
    model_config = ConfigDict(json_schema_extra={"examples": [{"reaction": _EXAMPLE, "wells": 24}]})

    reaction: Smiles
    wells: int = Field(24, ge=1, le=96)
    format: Literal["json", "csv", "xlsx", "html"] = "json"


class ExplainRequest(_Described):
    reaction: Smiles


class DrawRequest(_Described):
    reactions: list[Smiles] = Field(max_length=20)
    """As answers give them: reactants>>products."""


# The rest document the replies, which are sent as they are made.


class Problem(_Described):
    detail: str


class Estimate(_Described):
    """In percent. From `low` to `high` is a 90% interval."""

    value: float
    low: float
    high: float
    basis: str
    in_domain: bool
    note: str | None = None


class _Reagents(_Described):
    """Also holds the quantities that the data had, such as `temperature_c`."""

    model_config = ConfigDict(extra="allow")

    metal: list[str] | None = None
    ligand: list[str] | None = None
    base: list[str] | None = None
    solvent: list[str] | None = None
    additive: list[str] | None = None
    activator: list[str] | None = None


class Conditions(_Reagents):
    probability: float | None
    estimate: Estimate | None = Field(alias="yield")


class Precedent(_Reagents):
    id: str
    reaction: str
    source: str | None
    similarity: float
    yield_percent: float | None


class Choice(_Described):
    name: str
    """`none` means that none is used, and `other` a reagent too rare to have a bin."""
    smiles: str | None
    probability: float


class Answer(_Described):
    """What no model can answer is null."""

    id: str
    reaction: str | None
    family: str | None
    error: str | None
    in_domain: bool | None
    conditions: list[Conditions] | None
    roles: dict[str, list[Choice]] | None
    estimate: Estimate | None = Field(alias="yield")
    """Under the conditions that the input states."""
    precedents: list[Precedent] | None
    models: dict[str, str | None]
    alternatives: list[str]
    """Other products, where only substrates were given and several sites can react."""
    notes: list[str]
    """Why a part of the answer is missing or doubtful."""


class Results(_Described):
    results: list[Answer]
