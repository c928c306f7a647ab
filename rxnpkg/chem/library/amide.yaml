name: amide
title: Amide coupling
aliases: [amidation, amide formation, amide bond formation]
sites:
  acid:
    - "[CX3;$(C(=O)[#6]),$([CH]=O):1][OH]"
  amine:
    - "[NX3;+0;!H0;!$(Na);!$(N*=[O,S,N]):2]"
    - "[NX3;+0;!H0;$(Na);!$(N*=[O,S,N]):2]"
    - "[#7;+0;!H0;$([nH]),$(N=*),$(N*=[O,S,N]):2]"
product: "[*:1]-[*:2]"
text: ["[Nn]"]
loses: [O]
roles: [activator, additive, base, solvent]
required: [activator, solvent]
workup: [hexane, heptane, pentane, cyclohexane, Et2O, MTBE, iPr2O, HCl, NH4Cl, NaCl, citric acid, KHSO4]
acids: [HBr, TFA, AcOH, formic acid, H2SO4, TsOH]
fallback: [EtOAc, water, MeOH, EtOH, NaHCO3, Na2CO3, NaOH]
