// The rule editor: try a draft, see what it does to the plan, publish it, and undo.

import { get, post } from "./api.js";
import { comparisonTable } from "./comparison.js";
import { ask, h, section, toast, whyField } from "./dom.js";
import { discard, draft, draftBody, loadRules, startFrom } from "./draft.js";
import { may, room } from "./room.js";
import { ruleGrid, termTable } from "./rule_grid.js";
import { surfacePanel, trialPanel } from "./rule_trial.js";
import { count, dateAndClock } from "./words.js";

const MOST_LISTED = 8;

let isLoading = false;
let isPreviewing = false;

export const rulesScreen = {
  name: "Rules",
  role: "viewer",

  page() {
    if (!isLoading && !(draft.published?.version >= room.state.rules_version)) {
      isLoading = true;
      loadRules().finally(() => (isLoading = false));
    }
    if (!draft.document) return h("p.empty", "Loading the rules…");
    return h(
      "div.editor",
      h("div.column", ruleGrid(), termTable()),
      h("div.column", draft.picture && [surfacePanel(draft.picture), trialPanel(draft.picture)]),
      h("div.column", draftPanel(), historyPanel()),
    );
  },
};

function lines(texts) {
  const rest = texts.length > MOST_LISTED && h("li", `and ${texts.length - MOST_LISTED} more`);
  return h("ul.changes", texts.slice(0, MOST_LISTED).map((text) => h("li", text)), rest);
}

async function preview() {
  const body = JSON.stringify(draftBody());
  isPreviewing = true;
  try {
    const effect = await post("rules/effect", draftBody());
    if (body === JSON.stringify(draftBody())) draft.effect = effect;
  } finally {
    isPreviewing = false;
  }
}

async function putInUse(path, body) {
  const { version } = await post(path, body);
  await loadRules();
  toast(`Version ${version} is in use.`);
}

function publish() {
  async function submit({ why }) {
    await putInUse("rules", { ...draftBody(), why });
    discard();
  }
  const effect = draft.effect?.verdict ?? "The effect on the plan has not been previewed.";
  ask("Publish these rules", "Publish", submit, lines(draft.trial.changes), h("p", effect), whyField(true));
}

async function bringOver() {
  const { based_on, document, clashes } = await post("rules/merge", draftBody());
  startFrom(based_on, document, true, clashes);
}

function draftPanel() {
  const { trial, published } = draft;
  if (!may("rule-editor")) return section("Draft", null, h("p.empty", "Changing the rules takes the role rule-editor."));
  const hasErrors = trial?.problems.some((problem) => problem.severity === "error");
  const isBehind = draft.basedOn !== published.version;
  const isReady = !draft.isTrialStale && !hasErrors && trial.changes.length > 0;
  const overtaken = isBehind && h(
    "div.card.alert",
    h("p", `${published.history[0].who} published version ${published.version} while you were editing.`),
    h("button", { disabled: hasErrors, onclick: bringOver }, "Bring my changes onto it"),
  );
  const clashes = draft.clashes.length > 0 && h("div.card.alert", h("p", "You both changed these. Your values are shown: check them."), lines(draft.clashes));
  return section(
    "Draft",
    h("small", `From version ${draft.basedOn}`),
    h("div.notes", overtaken, clashes),
    h("div", trial?.changes.length ? [h("b", count(trial.changes.length, "change")), lines(trial.changes)] : !hasErrors && h("p.empty", "No changes yet. Edit a cell in the grid.")),
    h("div.notes", trial?.problems.slice(0, MOST_LISTED).map(({ severity, text }) => h(`small.problem.${severity}`, text))),
    h(
      "div.buttons.start",
      h("button", { disabled: !isReady || isPreviewing, onclick: preview }, isPreviewing ? "Planning…" : "Preview effect"),
      h("button.primary", { disabled: !isReady || isBehind, onclick: publish }, "Publish"),
      h("button", { disabled: !draft.isEdited, onclick: () => ask("Discard the draft?", "Discard", discard) }, "Discard"),
    ),
    draft.effect && [comparisonTable(draft.effect), h("small", "Each side is scored by its own rules, so kinder rules look better even if no camera sees more.")],
  );
}

function historyPanel() {
  const { version: latest, history } = draft.published;
  function goBack(title, to) {
    const submit = ({ why }) => putInUse("rules/undo", { based_on: latest, to, why });
    ask(title, `Restore version ${to}`, submit, h("p", "The history keeps every version."), whyField());
  }
  async function inspect(version) {
    const { changes } = await get(`rules/versions/${version}`);
    ask(`Version ${version}`, "Done", null, changes.length ? h("ul.changes", changes.map((text) => h("li", text))) : h("p", "This is the first version."));
  }
  function entry({ version, who, why, time }) {
    const action = version === latest
      ? version > 1 && h("button", { onclick: () => goBack(`Undo version ${version}`, version - 1) }, "Undo")
      : h("button.quiet", { onclick: () => goBack(`Go back to version ${version}`, version) }, "Restore");
    const title = h("button.place", { onclick: () => inspect(version) }, `Version ${version}${version === latest ? ", in use" : ""}`);
    return h(`div.card${version === latest ? ".current" : ""}`, { key: version }, h("div.line", title, may("rule-editor") && action), h("p", why), h("small", `${who} · ${dateAndClock(time)}`));
  }
  return section("History", null, history.slice(0, 50).map(entry));
}
