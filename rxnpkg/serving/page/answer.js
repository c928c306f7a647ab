// One reaction's answer.

import { call } from "./api.js";
import { QUANTITIES, ROLES, amount, familyName, rounded } from "./chemistry.js";
import { capital, formula, h, heading, joined, reagents, table } from "./dom.js";
import { plateCard } from "./plate.js";

const percent = (share) => (share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

function scheme({ reactants, products }) {
  const picture = ({ svg, smiles }) => h("img", { src: `data:image/svg+xml,${encodeURIComponent(svg)}`, alt: smiles, title: smiles });
  const side = (molecules) => joined(molecules.map(picture), () => h("span.plus", "+"));
  return h("div.scheme", side(reactants), h("span.arrow"), side(products));
}

function chance(probability) {
  const bar = h("span.track", h("span", { style: { width: `${100 * probability}%` } }));
  return h("span.measure", h("span.figure", percent(probability)), bar);
}

function interval(estimate) {
  if (!estimate) return h("span.quiet", "no estimate");
  const [value, low, high] = [estimate.value, estimate.low, estimate.high].map(Math.round);
  const range = h("span.range", { style: { left: `${low}%`, width: `${high - low}%` } });
  const track = h("span.track.interval", range, h("span.point", { style: { left: `${value}%` } }));
  const doubt = estimate.in_domain === false && " †";
  return h("span.measure", h("span.figure", `${value}%`), track, h("span.quiet", `${low}–${high}`, doubt));
}

function yieldNote(estimates) {
  if (!estimates.length) return null;
  const { basis, note } = estimates[0];
  const source = note ? "Yields are learnt from patents, which record successes: read them as “if it works”." : `Yield basis: ${basis}.`;
  const doubt = estimates.some((estimate) => estimate.in_domain === false) ? " † Unlike the yield model's data." : "";
  return `The band is a 90% interval. ${source}${doubt}`;
}

function reactionCard(answer, drawing, explanation) {
  const figure = h("div", scheme(drawing));
  const weighed = explanation?.reactants && scheme(explanation);
  const toggle = (event) => figure.replaceChildren(event.target.checked ? weighed : scheme(drawing));
  if (weighed) figure.replaceChildren(weighed);
  return h("div.card",
    heading(familyName(answer.family),
      answer.in_domain && h("span.badge.good", "Within the model's domain"),
      h("span.grow"),
      weighed && h("label.quiet", h("input", { type: "checkbox", checked: true, onchange: toggle }), " Shade the atoms that the model weighs most")),
    figure);
}

function alternativesCard(alternatives, drawings, choose) {
  const option = (reaction, i) => h("div.line.minor", h("div.grow", scheme(drawings[i])), h("button", { onclick: () => choose(reaction) }, "Use this product"));
  return h("div.card", heading("More than one site can react", h("span.quiet", "The answer is for the product above.")), alternatives.map(option));
}

function conditionsCard({ conditions, roles, models }) {
  const used = ROLES.filter((role) => conditions.some((set) => set[role]?.length));
  const measured = Object.entries(QUANTITIES).filter(([key]) => conditions.some((set) => set[key] != null));
  const ranked = conditions.some((set) => set.probability != null);
  const estimates = conditions.map((set) => set.yield).filter(Boolean);
  const headers = ["", ...used.map(capital), ...measured.map(([, [title]]) => title)];
  if (ranked) headers.push("Likelihood");
  if (estimates.length) headers.push(estimates[0].note ? "Yield, if it works" : "Yield");
  const row = (set, i) => h("tr",
    h("td.quiet", i + 1),
    used.map((role) => h("td", set[role]?.length ? reagents(set[role]) : h("span.quiet", "–"), amount(set, role) && h("div.quiet", amount(set, role)))),
    measured.map(([key, [, unit]]) => h("td", set[key] == null ? "" : `${rounded(set[key])}\u00a0${unit}`)),
    ranked && h("td", chance(set.probability)),
    estimates.length > 0 && h("td", interval(set.yield)));
  const choices = ([role, bins]) => h("div", h("h3", capital(role)), bins.map((bin) => h("div.line", h("span.grow", formula(bin.name)), chance(bin.probability))));
  return h("div.card",
    heading("Recommended conditions", h("span.grow"), h("span.quiet", Object.values(models).filter(Boolean).join(" · "))),
    table("table.conditions", headers, conditions.map(row)),
    h("p.quiet", ranked && "Likelihood is how often chemists chose exactly this set for such a reaction. ", yieldNote(estimates)),
    roles && h("details", h("summary", "Each role on its own"), h("div.roles", Object.entries(roles).map(choices))));
}

function precedentsCard(precedents, drawings) {
  const row = (precedent, i) => {
    const quantities = Object.entries(QUANTITIES).filter(([key]) => precedent[key] != null).map(([key, [, unit]]) => `${rounded(precedent[key])} ${unit}`);
    const used = ROLES.flatMap((role) => precedent[role] ?? []);
    return h("div.precedent.minor", scheme(drawings[i]), h("div",
      h("div.line.wrap",
        h("span.badge", `Similarity ${precedent.similarity.toFixed(2)}`),
        precedent.yield_percent != null && h("span.badge.good", { title: precedent.yield_basis ?? "" }, `Yield ${Math.round(precedent.yield_percent)}%`)),
      h("div", joined([...used.map(formula), ...quantities], () => ", ")),
      h("div.quiet", precedent.source ?? precedent.id)));
  };
  return h("div.card", heading("Nearest precedents"), precedents.map(row));
}

/** Substrates as they were written, with any agents and CXSMILES extension, and now with a product. */
function withProduct(text, product) {
  const [, smiles, extension = ""] = text.match(/^(.*?)\s*(\|.*\|)?$/s);
  const [reactants, agents = ""] = smiles.split(/(?<!-)>/);
  return `${reactants}>${agents}>${product} ${extension}`.trim();
}

/** `choose` asks again with another reaction. */
export async function answerTo(reaction, constraints, choose) {
  const [answer] = (await call("v1/predict", { reactions: [reaction], ...constraints })).results;
  if (answer.error) throw new Error(`This reaction cannot be answered: ${answer.error}`);
  const { conditions } = answer;
  const alternatives = answer.alternatives.slice(0, 8).map((product) => withProduct(reaction, product));
  const precedents = answer.precedents ?? [];
  const [{ drawings }, explanation] = await Promise.all([
    call("v1/draw", { reactions: [answer.reaction, ...precedents.map((p) => p.reaction), ...alternatives] }),
    answer.models.conditions && call("v1/explain", { reaction }).catch(() => null),
  ]);
  return [
    answer.notes.map((note) => h("p.warning", { role: "alert" }, note)),
    reactionCard(answer, drawings[0], explanation),
    alternatives.length > 0 && alternativesCard(alternatives, drawings.slice(1 + precedents.length), choose),
    answer.yield && h("div.card", heading("Yield under the conditions you gave"), interval(answer.yield), h("p.quiet", yieldNote([answer.yield]))),
    conditions?.length > 0 && [conditionsCard(answer), plateCard(reaction, constraints)],
    precedents.length > 0 && precedentsCard(precedents, drawings.slice(1)),
  ];
}
