"""Generated reactions, whose conditions and yields follow simple rules that a model can learn."""

import itertools
import random

import polars as pl

RINGS = ["c1ccc({})cc1", "c1cccc({})c1", "c1ccccc1{}", "c1ccc({})nc1", "c1cnc({})nc1", "c1ccc({})s1"]
GROUPS = ["C", "OC", "F", "C#N", "C(F)(F)F", "C(C)=O", "N(C)C", "CC"]
ARYLS = [ring.format(group) for ring, group in itertools.product(RINGS, GROUPS)]

SUZUKI = "Brc1ccc(C)cc1.OB(O)c1ccccc1>>Cc1ccc(-c2ccccc2)cc1"


def suzuki(count=240, seed=0):
    """Chlorides get XPhos and yield less; boronic acids get K2CO3, and their esters K3PO4."""
    rng = random.Random(seed)
    rows = []
    for number, (left, right) in enumerate(rng.sample(list(itertools.combinations(ARYLS, 2)), count)):
        halogen, is_acid = rng.choice(["Cl", "Br", "I"]), rng.random() < 0.5
        boron = "OB(O)" if is_acid else "CC8(C)OB(OC8(C)C)"
        percent = {"Cl": 35, "Br": 65, "I": 80}[halogen] + 10 * is_acid + rng.gauss(0, 3)
        rows.append(
            {
                "id": f"generated-{number}",
                "reaction": f"{halogen}{left}.{boron}{right}>>c9(-{right}){left[2:].replace('1', '9')}",
                "metal": "Pd(OAc)2" if halogen == "Cl" else "Pd(PPh3)4",
                "ligand": "XPhos" if halogen == "Cl" else "",
                "base": "K2CO3" if is_acid else "K3PO4",
                "solvent": "1,4-dioxane; water" if "n" in left else "toluene",
                "temperature_c": 100 if halogen == "Cl" else 80,
                "yield": round(min(percent, 100), 1),
                "yield_basis": "isolated",
            }
        )
    return pl.DataFrame(rows)


def pauson_khand(seed=0):
    """Enynes close under rhodium and CO; alkynes meet norbornene under cobalt and NMO."""
    rng = random.Random(seed)
    rows = []
    for aryl in ARYLS:
        aryl = aryl.replace("1", "7")
        rows.append(
            {
                "reaction": f"C=CCOCC#C{aryl}>>O=C1CC2COCC2=C1{aryl}",
                "metal": "[Rh(CO)2Cl]2",
                "activator": "",
                "solvent": "toluene",
                "temperature_c": rng.choice([100, 110]),
                "pressure_bar": 10,
                "co_gas": True,
            }
        )
        rows.append(
            {
                "reaction": f"C1=CC2CCC1C2.C#C{aryl}>>O=C1C({aryl})=CC2C3CCC(C3)C12",
                "metal": "Co2(CO)8",
                "activator": "NMO",
                "solvent": "DCM",
                "temperature_c": rng.choice([20, 25]),
                "pressure_bar": 1,
                "co_gas": False,
            }
        )
    return pl.DataFrame(rows)
