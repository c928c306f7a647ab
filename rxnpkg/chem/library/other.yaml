name: other
title: Other reaction
roles: [metal, ligand, base, solvent, additive, activator]
required: [solvent]
workup: [NaCl]
fallback: [Et2O, EtOAc, MTBE, iPr2O, hexane, heptane, pentane, cyclohexane]
