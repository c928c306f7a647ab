"""Checks that the first recommendation makes chemical sense, on reactions whose needs are textbook knowledge.

    python benchmarks/textbook.py MODEL...

The expectations are model-labelled. Each reaction is given as its substrates.
"""

import sys
from collections.abc import Callable
from typing import Any

import rxnpkg

Check = Callable[[dict[str, Any]], bool]


def has(role: str, *names: str) -> Check:
    return lambda conditions: any(name in reagent for reagent in conditions.get(role, []) for name in names or [""])


def metal_free(conditions: dict[str, Any]) -> bool:
    return conditions["metal"] == [] and conditions["kind"] == "SNAr"


def catalysed(conditions: dict[str, Any]) -> bool:
    return has("metal", "Pd", "Cu", "Ni")(conditions) and has("base")(conditions)


def palladium_with_phosphine(conditions: dict[str, Any]) -> bool:
    bound = has("metal", "PPh3", "dppf", "phos", "Phos", "P(", "dtbpf")
    return has("metal", "Pd")(conditions) and (has("ligand")(conditions) or bound(conditions)) and catalysed(conditions)


CASES: list[tuple[str, str, Check]] = [
    ("Bromotoluene, morpholine", "Cc1ccc(Br)cc1.C1COCCN1", catalysed),
    ("Bromoanisole, aniline", "COc1ccc(Br)cc1.Nc1ccccc1", palladium_with_phosphine),
    ("Bromobenzene, Boc-piperazine", "Brc1ccccc1.CC(C)(C)OC(=O)N1CCNCC1", palladium_with_phosphine),
    ("Chlorotoluene, N-methylaniline", "Cc1ccc(Cl)cc1.CNc1ccccc1", palladium_with_phosphine),
    ("3-Bromopyridine, piperidine", "Brc1cccnc1.C1CCNCC1", catalysed),
    ("Aryl triflate, aniline", "CC(C)(C)c1ccc(OS(=O)(=O)C(F)(F)F)cc1.Nc1ccccc1", palladium_with_phosphine),
    ("Iodoanisole, pyrazole", "COc1ccc(I)cc1.c1cn[nH]c1", has("metal", "Cu")),
    ("Iodotoluene, pyrrolidinone", "Cc1ccc(I)cc1.O=C1CCCN1", has("metal", "Cu")),
    ("Iodobenzene, indole", "Ic1ccccc1.c1ccc2[nH]ccc2c1", has("metal", "Cu")),
    ("4-Fluoronitrobenzene, morpholine", "O=[N+]([O-])c1ccc(F)cc1.C1COCCN1", metal_free),
    ("4-Fluorobenzonitrile, piperidine", "N#Cc1ccc(F)cc1.C1CCNCC1", metal_free),
    ("2-Chloro-5-nitropyridine, benzylamine", "O=[N+]([O-])c1ccc(Cl)nc1.NCc1ccccc1", metal_free),
    ("4-Chloroquinazoline, aniline", "Clc1ncnc2ccccc12.Nc1ccccc1", metal_free),
    ("2-Chloropyrimidine, pyrrolidine", "Clc1ncccn1.C1CCNC1", metal_free),
    ("Bromotoluene, phenylboronic acid", "Cc1ccc(Br)cc1.OB(O)c1ccccc1", palladium_with_phosphine),
    ("Iodoanisole, pinacol ester", "COc1ccc(I)cc1.Cn1cc(B2OC(C)(C)C(C)(C)O2)cn1", palladium_with_phosphine),
    ("2-Chloropyridine, tolylboronic acid", "Clc1ccccn1.Cc1ccc(B(O)O)cc1", palladium_with_phosphine),
    ("Chloroxylene, needing a bulky ligand", "Cc1cccc(C)c1Cl.Cc1ccccc1B(O)O", has("ligand", "Phos", "PCy3", "tBu")),
    ("Cyclopropylboronic acid, phosphate", "COC(=O)c1ccc(Br)cc1.OB(O)C1CC1", has("base", "K3PO4", "Cs2CO3")),
    ("Vinyl triflate", "CC(C)(C)OC(=O)N1CC=C(OS(=O)(=O)C(F)(F)F)CC1.OB(O)c1ccccc1", palladium_with_phosphine),
]


def main() -> None:
    answers = rxnpkg.load(*sys.argv[1:]).predict([substrates for _, substrates, _ in CASES])
    passed = 0
    for (title, _, check), answer in zip(CASES, answers, strict=True):
        first = answer["conditions"][0]
        passed += (right := check(first))
        reagents = [name for value in first.values() if isinstance(value, list) for name in value]
        print(f"{'ok   ' if right else 'WRONG'} {title}: {', '.join(reagents)} ({first.get('kind', answer['family'])})")
    print(f"{passed} of {len(CASES)} as expected")


if __name__ == "__main__":
    main()
