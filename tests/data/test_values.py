import pytest
from hypothesis import given
from hypothesis import strategies as st

from rxnpkg.data import values
from rxnpkg.data.columns import assign, choices, recognise
from rxnpkg.data.values import EQUIVALENTS, PERCENT, PRESSURE, TEMPERATURE, TIME
from rxnpkg.errors import RxnError


@pytest.mark.parametrize(
    ("cell", "scale", "unit", "expected"),
    [
        ("rt", TEMPERATURE, "", 20),
        ("R.T.", TEMPERATURE, "k", 20),
        ("−78 °C", TEMPERATURE, "", -78),
        ("80-90", TEMPERATURE, "", 85),
        ("-10 - -5", TEMPERATURE, "", -7.5),
        ("0 °C to rt", TEMPERATURE, "", 20),
        ("-78; 60", TEMPERATURE, "", 60),
        ("373,15", TEMPERATURE, "k", 100),
        ("212 °F", TEMPERATURE, "k", 100),
        ("30-60 min", TIME, "", 0.75),
        ("90", TIME, "min", 1.5),
        ("1; 2", TIME, "", 3),
        ("2 d", TIME, "", 48),
        ("760", PRESSURE, "torr", 1.01325),
        ("5 mol%", EQUIVALENTS, "", 0.05),
        ("5e-02", EQUIVALENTS, "", 0.05),
        (">99%", PERCENT, "", 99),
        ("55 ± 3", PERCENT, "", 55),
        ("NA", TIME, "", None),
    ],
)
def test_quantities(cell, scale, unit, expected):
    assert values.quantity(cell, scale, unit) == expected


@pytest.mark.parametrize(
    ("cell", "scale"),
    [("reflux", TEMPERATURE), ("-400", TEMPERATURE), ("-1", TIME), ("1,440", TIME), ("5 mg", EQUIVALENTS)],
)
def test_what_is_not_understood_is_not_guessed(cell, scale):
    with pytest.raises(ValueError):
        values.quantity(cell, scale)


@given(st.text("0123456789.,-+e %;Ctor", max_size=12))
def test_any_text_gives_a_possible_value_or_a_value_error(cell):
    try:
        value = values.quantity(cell, TEMPERATURE)
    except ValueError:
        value = None
    assert value is None or -273.15 <= value <= 1000


def test_reagent_lists_keep_commas_and_read_amounts():
    assert values.reagents("1,4-dioxane; Pd(OAc)2 (5 mol%); Na; NA") == [
        ("1,4-dioxane", None),
        ("Pd(OAc)2", 0.05),
        ("Na", None),
    ]


@pytest.mark.parametrize(
    ("header", "kind", "unit"),
    [
        ("ReactionSmiles", "reaction", ""),
        ("Aryl halide", "reactant", ""),
        ("startingmat_2_smiles", "reactant", ""),
        ("Solvent (Reaction Details)", "solvent", ""),
        ("Temp. (°F)", "temperature_c", "f"),
        ("T/K", "temperature_c", "k"),
        ("Time [min]", "time_h", "min"),
        ("Pressure (Reaction Details) [Torr]", "pressure_bar", "torr"),
        ("Catalyst loading (mol%)", "catalyst", "mol%"),
        ("base_equiv", "base_equiv", ""),
        ("Isolated Yield (%)", "yield_percent", ""),
    ],
)
def test_usual_headers(header, kind, unit):
    assert (recognise(header).kind, recognise(header).unit) == (kind, unit)


@pytest.mark.parametrize("header", ["timestamp", "Yield (optical)", "yield_low", "base_cas", "well", "template"])
def test_other_headers_are_left_alone(header):
    assert recognise(header) is None


def test_the_users_choice_wins():
    meanings = assign(["rxn", "A", "B", "yield", "Y2"], choices({"reactant": ["a", "B"], "yield": "Y2"}))
    assert {h: m.kind for h, m in meanings.items()} == {"A": "reactant", "B": "reactant", "Y2": "yield_percent"}


def test_a_misspelt_role_lists_the_roles():
    with pytest.raises(RxnError, match="ligand, base"):
        choices(["bse=B"])
