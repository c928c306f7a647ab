import { answerTo } from "./answer.js";
import { call, download, request } from "./api.js";
import { EXAMPLES } from "./chemistry.js";
import { byId, fill, h } from "./dom.js";
import { modelCard } from "./models.js";

const listed = (id) => byId(id).value.split(/[\n;]/).map((name) => name.trim()).filter(Boolean);
const constraints = () => ({ stock: listed("stock"), exclude: listed("exclude") });
let limits;

function predict(reaction) {
  byId("smiles").value = reaction;
  fill(byId("answer"), () => answerTo(reaction.trim(), constraints(), predict));
}

byId("ask").onsubmit = (event) => {
  event.preventDefault();
  predict(byId("smiles").value);
};
byId("ask").oninput = () => (byId("restricted").hidden = !Object.values(constraints()).flat().length);

byId("upload").onsubmit = (event) => {
  event.preventDefault();
  fill(byId("uploaded"), async () => {
    const [file] = byId("file").files;
    if (file.size > limits.body_bytes) throw new Error(`The limit is ${limits.body_bytes / 2 ** 20} MiB. Larger files go through rxn predict.`);
    const [, stem, suffix = ""] = file.name.match(/^(.*?)(\.\w+(?:\.gz)?)?$/);
    const format = byId("format").value;
    const response = await request(`v1/table?${new URLSearchParams({ suffix, format })}`, file);
    await download(response, `${stem}-answers.${format}`);
    const [rows, failed] = ["X-Rows", "X-Failed-Rows"].map((name) => Number(response.headers.get(name)));
    return h(failed ? "p.warning" : "p.card", `Answered ${rows - failed} of ${rows} rows.`, failed > 0 && " The file gives the reason for each of the others.");
  });
};

// The sketcher is large, so it loads on first use.
const frame = document.querySelector("#sketcher iframe");
let sketcher;
byId("draw").onclick = async () => {
  byId("sketcher").showModal();
  sketcher ??= new Promise((resolve) => {
    addEventListener("message", (event) => event.source === frame.contentWindow && event.data.eventType === "init" && resolve(frame.contentWindow.ketcher));
    frame.src = "sketcher/index.html";
  });
  const ketcher = await sketcher;
  if (byId("smiles").value.trim()) await ketcher.setMolecule(byId("smiles").value.trim());
  byId("sketcher").dataset.ready = "true";
};
byId("use-drawing").onclick = async () => {
  try {
    const smiles = await (await sketcher).getSmiles();
    byId("sketcher").close();
    if (smiles) predict(smiles);
  } catch (error) {
    byId("sketcher-note").textContent = `The drawing cannot be read: ${error.message ?? error}`;
  }
};

async function models() {
  const served = await call("v1/models");
  limits = served.limits;
  byId("row-limit").textContent = limits.table_rows.toLocaleString("en");
  const families = served.models.flatMap((model) => model.families);
  const examples = EXAMPLES.filter(([family]) => families.includes(family));
  const buttons = examples.map(([, title, smiles]) => h("button.small", { type: "button", onclick: () => predict(smiles) }, title));
  byId("examples").replaceChildren(...(buttons.length ? [h("span.quiet", "Examples"), ...buttons] : []));
  const failures = Object.entries(served.problems).map(([name, why]) => h("p.warning", `${name} does not load: ${why}`));
  return [failures, served.models.map(modelCard)];
}

function route() {
  const views = ["reaction", "table", "models"];
  const current = views.find((view) => location.hash === `#${view}`) ?? views[0];
  for (const view of views) {
    byId(`${view}-view`).hidden = view !== current;
    document.querySelector(`nav a[href="#${view}"]`).ariaCurrent = String(view === current);
  }
  fill(byId("models-view"), models); // a promotion may have changed them
}
addEventListener("hashchange", route);
route();
