// The rules as a grid, and the terms that they are written in.

import { h, meter, section, select } from "./dom.js";
import { draft, edit } from "./draft.js";
import { may, room } from "./room.js";

const PAGE_ROWS = 60;

let page = 0;
let onlyFiring = false;

function termsOf(attribute) {
  if (attribute.from) return Object.keys(attribute.from.output.grades);
  return Array.isArray(attribute.terms) ? attribute.terms : Object.keys(attribute.terms);
}

const asNumber = (typed) => Number(String(typed ?? 0).replace(",", ".")) || 0;
const problemAt = (...path) =>
  draft.trial?.problems.find((problem) => problem.severity === "error" && problem.path.every((step, at) => step === path[at]) && problem.path.length > 2);

// What is typed goes to the server as it is. A blank removes the key, unless `isRequired`.
function cell(label, path, holder, was, { isRequired = false, ...attributes } = {}) {
  const key = path.at(-1);
  const oninput = ({ target }) => edit(() => (target.value.trim() || isRequired ? (holder[key] = target.value) : delete holder[key]));
  const problem = problemAt(...path);
  const isChanged = asNumber(holder[key] ?? attributes.placeholder) !== asNumber(was ?? attributes.placeholder);
  return h(`input${isChanged ? ".changed" : ""}`, {
    value: String(holder[key] ?? ""),
    inputmode: "decimal",
    "aria-label": label,
    "aria-invalid": problem && "true",
    title: problem?.text ?? (isChanged && `In use: ${was ?? attributes.placeholder ?? 0}`),
    readonly: !may("rule-editor"),
    oninput,
    onkeydown: moveVertically,
    ...attributes,
  });
}

function moveVertically(event) {
  const neighbour = { ArrowUp: "previousElementSibling", ArrowDown: "nextElementSibling", Enter: "nextElementSibling" }[event.key];
  const own = event.target.closest("td");
  const next = neighbour && own?.parentElement[neighbour]?.cells[own.cellIndex].querySelector("input");
  if (!next) return;
  event.preventDefault();
  next.focus();
  next.select();
}

const conditionsKey = (rule) => JSON.stringify(Object.entries(rule.if).sort());

function ruleRow(rule, index, firing, was) {
  const { attributes, output } = draft.document;
  const name = `Rule ${index + 1}`;
  const condition = ([key, attribute]) => {
    const onchange = ({ target }) => edit(() => (target.value ? (rule.if[key] = target.value) : delete rule.if[key]));
    const given = { value: rule.if[key] ?? "", "aria-label": `${name}: ${key}`, disabled: !may("rule-editor"), onchange };
    return h("td", select(given, [...termsOf(attribute), ["", "(any)"]]));
  };
  const belief = (grade) => {
    const style = `--fill: ${Math.min(1, asNumber(rule.then[grade]))}`;
    return h("td.belief", { style }, cell(`${name}: ${grade}`, ["rules", index, "then", grade], rule.then, was?.then[grade]));
  };
  const unknown = 1 - Object.values(rule.then).reduce((total, typed) => total + asNumber(typed), 0);
  const remove = () => edit((document) => document.rules.splice(index, 1));
  return h(
    `tr${firing ? ".firing" : ""}`,
    { title: rule.note },
    h("th", index + 1),
    Object.entries(attributes).map(condition),
    Object.keys(output.grades).map(belief),
    h(`td.unknown${unknown < -1e-6 ? ".worse" : ""}`, Math.abs(unknown) > 1e-6 && unknown.toFixed(2)),
    h("td", cell(`${name}: weight`, ["rules", index, "weight"], rule, was?.weight, { placeholder: "1" })),
    h("td.fires", firing > 0 && meter(firing)),
    h("td", may("rule-editor") && h("button.quiet", { "aria-label": `Delete rule ${index + 1}`, onclick: remove }, "×")),
  );
}

export function ruleGrid() {
  const { attributes, output, rules } = draft.document;
  const firing = new Map(draft.picture?.explanation.fired.filter(({ feeds }) => !feeds).map(({ index, weight }) => [index, weight]));
  const inUse = new Map(draft.published.document.rules.map((rule) => [conditionsKey(rule), rule]));
  const listed = [...rules.keys()].filter((index) => !onlyFiring || firing.has(index));
  const pages = Math.max(1, Math.ceil(listed.length / PAGE_ROWS));
  page = Math.min(page, pages - 1);
  const [names, grades] = [Object.keys(attributes), Object.keys(output.grades)];
  function addRule() {
    [onlyFiring, page] = [false, Infinity];
    edit(() => rules.push({ if: Object.fromEntries(names.map((name) => [name, termsOf(attributes[name])[0]])), then: {} }));
  }
  function onchange(event) {
    onlyFiring = event.target.checked;
    room.redraw();
  }
  const controls = h(
    "div.buttons",
    pages > 1 && [
      h("button.quiet", { "aria-label": "Previous page", disabled: page === 0, onclick: () => page-- }, "←"),
      h("small", `${page + 1} of ${pages}`),
      h("button.quiet", { "aria-label": "Next page", disabled: page === pages - 1, onclick: () => page++ }, "→"),
    ],
    h("label.check", h("input", { type: "checkbox", checked: onlyFiring, onchange }), "Only those that fire"),
    may("rule-editor") && h("button", { onclick: addRule }, "Add a rule"),
  );
  const head = h(
    "thead",
    h("tr.groups", h("th"), h("th", { colspan: names.length }, "If"), h("th", { colspan: grades.length + 1 }, `Then belief that ${output.name} is`), h("th", { colspan: 3 })),
    h("tr", ["", ...names, ...grades, "unknown", "weight", "fires", ""].map((name) => h("th", name))),
  );
  const rows = listed.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS).map((index) => ruleRow(rules[index], index, firing.get(index), inUse.get(conditionsKey(rules[index]))));
  return section("Rules", controls, h("div.scroll", h("table.grid", head, h("tbody", rows))));
}

export function termTable() {
  function row([name, attribute]) {
    if (attribute.from || Array.isArray(attribute.terms)) return null;
    const inUse = draft.published.document.attributes[name]?.terms;
    const position = (term) =>
      h("label.field", h("span", term), cell(`${name}: ${term}`, ["attributes", name, "terms", term], attribute.terms, inUse?.[term], { isRequired: true }));
    return h("div.terms", h("b", attribute.unit ? `${name} (${attribute.unit})` : name), Object.keys(attribute.terms).map(position));
  }
  return section("Where each term lies", null, Object.entries(draft.document.attributes).map(row));
}
