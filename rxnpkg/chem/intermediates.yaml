# What a carboxylic acid becomes under each activator. `{group}` takes the place of its OH.
template: "[CX3:1](=[O:2])[OX2H1,OX1-]>>[C:1](=[O:2]){group}"

# `trapped_by` lists the additives that carry an intermediate on to a second one, which meets the amine.
activators:
  - {names: [HATU, TATU, PyAOP, AOP], group: "On1nnc2cccnc21"}
  - {names: [HBTU, TBTU, PyBOP, BOP], group: "On1nnc2ccccc21"}
  - {names: [HCTU, TCTU, PyClock], group: "On1nnc2ccc(Cl)cc21"}
  - {names: [COMU, TOTU, PyOxim], group: "ON=C(C#N)C(=O)OCC"}
  - {names: [TSTU, HSTU, DSC], group: "ON1C(=O)CCC1=O"}
  - {names: [DEPBT, TDBTU], group: "On1nnc2ccccc2c1=O"}
  - {names: [FDPP], group: "Oc1c(F)c(F)c(F)c(F)c1F"}
  # O-acylisoureas
  - names: [EDC]
    group: "OC(=NCC)NCCCN(C)C"
    trapped_by: &nucleophiles [HOAt, HOBt, 6-Cl-HOBt, Oxyma, HOOBt, NHS, pentafluorophenol, DMAP]
  - {names: [DCC], group: "OC(=NC1CCCCC1)NC1CCCCC1", trapped_by: *nucleophiles}
  - {names: [DIC], group: "OC(=NC(C)C)NC(C)C", trapped_by: *nucleophiles}
  # Mixed anhydrides
  - {names: [T3P], group: "OP(=O)(CCC)OP(=O)(CCC)OP(=O)(CCC)[OH]"}
  - {names: [BOP-Cl], group: "OP(=O)(N1CCOC1=O)N1CCOC1=O"}
  - {names: [IBCF], group: "OC(=O)OCC(C)C"}
  - {names: [ethyl chloroformate, EEDQ], group: "OC(=O)OCC"}
  - {names: [PivCl], group: "OC(=O)C(C)(C)C"}
  # Acyl halides and others
  - {names: [SOCl2, (COCl)2, Ghosez's reagent], group: "Cl"}
  - {names: [TCFH], group: "Cl", trapped_by: [NMI]}
  - {names: [TFFH, BTFFH, cyanuric fluoride], group: "F"}
  - {names: [CDI], group: "n1ccnc1"}
  - {names: [DMTMM, CDMT], group: "Oc1nc(OC)nc(OC)n1"}
  - {names: [Mukaiyama's reagent], group: "Oc1cccc[n+]1C"}
  - {names: [DPPA], group: "N=[N+]=[N-]"}

additives:
  HOAt: "On1nnc2cccnc21"
  HOBt: "On1nnc2ccccc21"
  6-Cl-HOBt: "On1nnc2ccc(Cl)cc21"
  Oxyma: "ON=C(C#N)C(=O)OCC"
  HOOBt: "On1nnc2ccccc2c1=O"
  NHS: "ON1C(=O)CCC1=O"
  pentafluorophenol: "Oc1c(F)c(F)c(F)c(F)c1F"
  DMAP: "[n+]1ccc(N(C)C)cc1"
  NMI: "[n+]1ccn(C)c1"
