// How chemistry reads on the page.

export const ROLES = ["metal", "ligand", "activator", "base", "additive", "solvent"];

const FAMILIES = { suzuki: "Suzuki coupling", cn: "C–N coupling", negishi: "Negishi coupling", "pauson-khand": "Pauson–Khand reaction", amide: "Amide coupling", other: "Other reaction" };
export const familyName = (family) => (Object.hasOwn(FAMILIES, family) ? FAMILIES[family] : family);

export const QUANTITIES = { temperature_c: ["Temp.", "°C"], time_h: ["Time", "h"], pressure_bar: ["Pressure", "bar"], concentration_m: ["Conc.", "M"] };
export const rounded = (value) => Number(value.toPrecision(3));

export function amount(set, role) {
  const equivalents = set[`${role}_equiv`];
  if (!equivalents || !set[role]?.length) return null;
  return equivalents < 0.5 ? `${rounded(100 * equivalents)} mol%` : `${rounded(equivalents)} equiv`;
}

export const EXAMPLES = [
  ["suzuki", "Bromopyridine + boronic acid", "COC(=O)c1cncc(Br)c1.COc1ccc(B(O)O)cc1"],
  ["suzuki", "Chloropyrimidine + pinacol ester", "Clc1ccnc(N2CCOCC2)n1.Cn1cc(B2OC(C)(C)C(C)(C)O2)cn1"],
  ["suzuki", "Two sites that can react", "Clc1ncc(Br)cc1C.OB(O)c1ccc(F)cc1"],
  ["cn", "Aryl bromide + morpholine", "N#Cc1ccc(Br)cc1.C1COCCN1"],
  ["amide", "Acid + aniline", "OC(=O)c1ccc(Cl)cc1.Nc1ccc(OC)cc1"],
  ["negishi", "Bromopyridine + organozinc", "Brc1ccccn1.Br[Zn]Cc1ccccc1"],
  ["pauson-khand", "Enyne", "C=CCOCC#Cc1ccccc1>>O=C1CC2COCC2=C1c1ccccc1"],
];
