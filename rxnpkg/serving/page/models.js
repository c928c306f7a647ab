// Each served model's held-out scores, beside its baselines.

import { familyName } from "./chemistry.js";
import { h, heading, table } from "./dom.js";

function scores({ metric, model, rows, scores }) {
  const columns = [...new Set(Object.values(scores).flatMap(Object.keys))];
  const figure = (value) => (typeof value === "number" ? value.toFixed(Math.abs(value) < 2 ? 3 : 1) : (value ?? "–"));
  const row = ([name, values]) => h(name === model ? "tr.ours" : "tr",
    h("td", name, h("span.quiet", name === model ? " served" : " baseline")), columns.map((column) => h("td", figure(values[column]))));
  return [
    table("table.scores", ["", ...columns], Object.entries(scores).map(row)),
    h("p.quiet", `Scored on ${rows.toLocaleString("en")} reactions held out from training. Models are compared by ${metric}, where higher is better.`),
  ];
}

export function modelCard({ label, task, families, summary }) {
  const badges = [h("span.badge.good", `Predicts ${task === "yield" ? "yields" : task}`), families.map((family) => h("span.badge", familyName(family)))];
  return h("div.card", heading(label, badges), summary && scores(summary));
}
