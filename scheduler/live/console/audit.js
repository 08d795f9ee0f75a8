// The audit log.

import { get, request, send } from "./api.js";
import { ask, field, h, section } from "./dom.js";
import { may, room } from "./room.js";
import { dateAndClock } from "./words.js";

const PAGE_ENTRIES = 100;

let query = { text: "", automatic: false };
let page = null;

async function load(change = {}) {
  const { before, ...lasting } = query;
  const asked = (query = { ...lasting, ...change });
  const found = await get("audit", { ...asked, limit: PAGE_ENTRIES });
  if (asked === query) page = found;
  room.redraw();
}

async function download() {
  const href = URL.createObjectURL(await (await request("GET", "audit.csv")).blob());
  h("a", { href, download: "audit.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

function setRetention() {
  async function submit({ days }) {
    await send("PUT", "audit/retention", { keep_days: Number(days) });
    await load();
  }
  const days = h("input", { name: "days", type: "number", min: 1, required: true, value: page.keep_days });
  ask("Set the retention", "Set", submit, h("p", "Older entries are deleted within the hour, for good."), field("Days to keep", days));
}

function entryRow({ time, who, action, subject, why, detail }) {
  const written = (value) => (typeof value === "number" ? +value.toFixed(5) : Array.isArray(value) ? value.map(written).join("; ") : value);
  const details = Object.entries(detail).filter(([, value]) => value != null && written(value) !== "");
  return h(
    "tr",
    h("td.time", dateAndClock(time)),
    h("td", who),
    h("td", h("span.tag", action)),
    h("td", subject),
    h("td", why),
    h("td", h("small", details.map(([name, value]) => `${name.replaceAll("_", " ")} ${written(value)}`).join(" · "))),
  );
}

export const auditScreen = {
  name: "Audit",
  role: "operator",
  open: () => load(),

  page() {
    if (!page) return h("p.empty", "Loading the log…");
    const controls = h(
      "div.buttons",
      h("input", { type: "search", placeholder: "Search", "aria-label": "Search the log", oninput: ({ target }) => load({ text: target.value }), value: query.text }),
      h("label.check", h("input", { type: "checkbox", checked: query.automatic, onchange: ({ target }) => load({ automatic: target.checked }) }), "Tracker's assignments"),
      h("button", { onclick: () => load() }, "Newest"),
      h("button", { disabled: page.entries.length < PAGE_ENTRIES, onclick: () => load({ before: page.entries.at(-1).id }) }, "Older"),
      h("button", { disabled: !may("admin"), onclick: setRetention }, `Kept ${page.keep_days} days`),
      may("admin") && h("button.primary", { onclick: download }, "Export CSV"),
    );
    const head = h("thead", h("tr", ["When", "Who", "What", "Subject", "Why", "Detail"].map((name) => h("th", name))));
    const table = h("table.log", head, h("tbody", page.entries.map(entryRow)));
    return h("div.sheet", section("Audit log", controls, table, !page.entries.length && h("p.empty", "Nothing matches.")));
  },
};
