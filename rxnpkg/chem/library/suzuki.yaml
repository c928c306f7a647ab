name: suzuki
title: Suzuki coupling
aliases: [Suzuki-Miyaura, Suzuki-Miyaura coupling]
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
  boron:
    - "[#6X3:2]-!@[#5]"
    - "[#6;!X3;!$(C#N):2]-!@[#5]"
product: "[*:1]-[*:2]"
text: ["B(?![ar]|H[-2-4])", "Cl|Br|I|S"]
roles: [metal, ligand, base, solvent, additive]
required: [metal, base, solvent]
catalyst: Pd|Ni
workup: [EtOAc, hexane, heptane, pentane, cyclohexane, Et2O, MTBE, iPr2O, DCM, CHCl3, HCl, NH4Cl, NaCl,
         citric acid, AcOH, TFA, formic acid, H2SO4, NH3, NH4OH, Na2S2O3]
fallback: [acetone, MeOH, NaHCO3, NaOH]
