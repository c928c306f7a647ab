name: pauson-khand
title: Pauson-Khand reaction
aliases: [PKR]
sites:
  # The larger substituent of the alkyne ends up beside the carbonyl group.
  alkyne:
    - "[C;H0:1]#[C;H1:2]"
    - "[C:1]#[C:2]"
  alkene:
    - "[C;!$(C=C=O):3]=[C;!$(C=O):4]"
product: "O=C1[C:1]=[C:2]-[C:3]-[C:4]1"
intramolecular: true
text: ["#"]
loses: [""]
roles: [metal, ligand, temperature, solvent, additive, activator, gas, pressure]
required: [metal, solvent]
role_of: {CyNH2: activator, TMTU: activator}
workup: [EtOAc, HCl, NH4Cl, NaCl, NaHCO3]
fallback: [hexane, heptane, pentane, Et2O]
