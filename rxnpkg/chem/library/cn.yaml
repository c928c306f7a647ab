name: cn
title: C-N coupling
aliases: [Buchwald, Buchwald-Hartwig, Buchwald-Hartwig amination, Ullmann, SNAr]
sites:
  halide:
    # Beside a ring nitrogen or a nitro group, fluoride is displaced before any other halide couples.
    - "[c;$(c:n),$(cc[N+](=O)[O-]),$(c1ccc([N+](=O)[O-])cc1):1]F"
    - "[c:1]I"
    - "[c;$(c1aanaa1),$(c:n):1]Br"
    - "[c:1]Br"
    - "[c:1]OS(=O)(=O)C(F)F"
    - "[c;$(c1aanaa1):1]Cl"
    - "[c;$(c:n),$(cc[N+](=O)[O-]),$(c1ccc([N+](=O)[O-])cc1):1]Cl"
    - "[c:1]Cl"
    - "[c:1]OS(=O)(=O)[#6,F]"
    - "[c:1]F"
  amine:
    - "[NX3;+0;!H0;!$(Na);!$(N*=[O,S,N]):2]"
    - "[NX3;+0;H2;$(Na):2]"
    - "[#7;+0;!H0;$([nH]),$(N=C),$(N=S),$([NX3;!$(N*=[O,S,N])]a):2]"
    - "[NX3;+0;!H0;$(N*=[O,S,N]):2]"
product: "[*:1]-[*:2]"
text: ["F|Cl|Br|I|S", "[Nn]"]
# A halide, fluorosulfate or mesylate, triflate, benzenesulfonate, tosylate, nonaflate.
loses: [F, Cl, Br, I, FO3S, CH3O3S, CF3O3S, C6H5O3S, C7H7O3S, C4F9O3S]
roles: [metal, ligand, base, solvent, additive]
required: [solvent]
kinds:
  Buchwald-Hartwig: Pd|Ni|(?i:pallad|nickel|peppsi)
  Ullmann: Cu|(?i:copper|cupr)
  SNAr: ^$
role_of: {DMAP: base, ethylene glycol: ligand, TBAF: base}
workup: [EtOAc, hexane, heptane, pentane, cyclohexane, Et2O, MTBE, iPr2O, NH4Cl, NaCl, citric acid, NH3,
         NH4OH, Na2S2O3]
acids: [HCl, HBr, TFA, AcOH, formic acid, H2SO4, KHSO4, oxalic acid, fumaric acid]
fallback: [DCM, CHCl3, MeOH, acetone, water, NaHCO3, NaOH]
