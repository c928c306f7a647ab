name: negishi
title: Negishi coupling
sites:
  halide:
    - "[#6X3;!$(C=[O,N,S]):1]I"
    - "[#6X3;!$(C=[O,N,S]):1]Br"
    - "[#6X3;!$(C=[O,N,S]):1]OS(=O)(=O)C(F)F"
    - "[c;$(c:n),$(c1aanaa1):1]Cl"
    - "[#6X3;!$(C=[O,S]):1]Cl"
    - "[#6X3;!$(C=[O,N,S]):1]OS(=O)(=O)[#6,F]"
    - "[#6;$([CX4]),$(C=N):1][Br,I]"
    - "[CX4;$(C[#6X3]):1]Cl"
  organozinc:
    - "[#6;!$(C#N):2][Zn]"
    - "[#6-;!$(C#[N,O]):2]"
product: "[*:1]-[*+0:2]"
text: [Zn, "Cl|Br|I|S"]
roles: [metal, ligand, temperature, solvent, additive]
required: [metal, solvent]
catalyst: Pd|Ni
workup: [EtOAc, hexane, heptane, pentane, cyclohexane, MTBE, DCM, CHCl3, water, MeOH, HCl, NH4Cl, NaCl,
         NaHCO3, citric acid, NH3, NH4OH, Na2S2O3]
fallback: [Et2O]
