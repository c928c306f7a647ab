// A screening plate: its map, and its file.

import { call, download, request } from "./api.js";
import { ROLES } from "./chemistry.js";
import { fill, h, reagents, table } from "./dom.js";

function map(plate) {
  const wells = new Map(plate.wells.map((well) => [well.well, well]));
  const parts = (well) => [[...(well.metal ?? []), ...(well.ligand ?? [])], ...ROLES.slice(2).map((role) => well[role] ?? [])].filter((names) => names.length);
  const lead = (well) => String(parts(well)[0]);
  const leads = [...new Set(plate.wells.map(lead))];
  const columns = Array.from({ length: plate.columns }, (_, i) => i + 1);
  const cell = (well) => {
    if (!well) return h("td");
    const style = { "--hue": (165 + 137.5 * leads.indexOf(lead(well))) % 360, "--saturation": "55%" };
    return h("td", { style, title: `${well.well}: choice ${well.rank}` }, parts(well).map((names) => h("div", reagents(names))));
  };
  const rows = [..."ABCDEFGH".slice(0, plate.rows)].map((letter) => h("tr", h("th", letter), columns.map((column) => cell(wells.get(letter + column)))));
  return table(plate.columns > 6 ? "table.plate.large" : "table.plate", ["", ...columns], rows);
}

export function plateCard(reaction, constraints) {
  const body = h("div");
  const show = (wells) => fill(body, async () => {
    const query = { reaction, wells, ...constraints };
    const plate = await call("v1/plate", query);
    const saved = h("div");
    const save = (format, title) => {
      const onclick = () => fill(saved, async () => download(await request("v1/plate", { ...query, format }), `plate-${wells}.${format}`));
      return h("button", { onclick }, title);
    };
    return [
      plate.notes.map((note) => h("p.warning", note)),
      map(plate),
      h("div.line.wrap", h("span.quiet.grow", "Fill in the file's yield_percent column, and train on it to aim the next plate."), save("xlsx", "Download Excel"), save("csv", "Download CSV"), save("html", "Download map")),
      saved,
    ];
  });
  const sizes = [24, 96].map((wells) => h("button.small", { onclick: () => show(wells) }, `${wells} wells`));
  return h("div.card", h("div.line.wrap", h("h2", "Screening plate"), h("span.quiet.grow", "Conditions that are likely, and unlike each other."), sizes), body);
}
