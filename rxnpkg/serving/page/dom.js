// Everything is built from nodes and never from markup, so users' text stays text.

export const byId = (id) => document.getElementById(id);

/** h("td.quiet", {title: "…"}, child, …). The properties are optional, and false or null children are skipped. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    const { style = {}, ...properties } = children.shift();
    Object.assign(node, properties);
    for (const [name, value] of Object.entries(style)) node.style.setProperty(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

export const heading = (title, ...rest) => h("div.line.wrap.heading", h("h2", title), rest);
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const joined = (items, between) => items.flatMap((item, i) => (i ? [between(), item] : [item]));

export function table(selector, headers, rows) {
  const head = h("thead", h("tr", headers.map((header) => h("th", header))));
  return h("div.scroll", h(selector, head, h("tbody", rows)));
}

/** K2CO3 with its subscripts. The digits of 1,4-dioxane, T3P and XPhos Pd G3 count nothing. */
export function formula(name) {
  // A reagent without a name goes by its SMILES, whose digits close rings.
  if (/[A-Za-z\]]1(?!\d)/.test(name) || name.length > 32) return h("span.raw", { title: name }, name);
  return h("span", name.split(/(?<=[A-Za-z)\]])(?<!\b[GLT])(\d+)/).map((part, i) => (i % 2 ? h("sub", part) : part)));
}

export const reagents = (names, between = " / ") => joined(names.map(formula), () => between);

/** Fills `target` with what `make` gives, or with its error. Of calls that overlap, the latest wins. */
export async function fill(target, make) {
  const turn = (target.turn = Symbol());
  target.ariaBusy = "true";
  const content = await make().catch((error) => h("p.error", { role: "alert" }, error.message));
  if (target.turn !== turn) return;
  target.replaceChildren(h("div", content));
  target.ariaBusy = "false";
}
