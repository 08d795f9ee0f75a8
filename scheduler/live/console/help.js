// One page for a newcomer.

import { ask, h } from "./dom.js";
import { MEASURES } from "./words.js";

const TOPICS = {
  "What the room does": [
    ["Cameras", "Each tours its planned views, and leaves them to follow a target, an alert or an incident. Nothing real moves until an admin switches a camera to live."],
    ["Patrols", "They go where cameras are blind, by routes that cannot be predicted. An incident, an alert or a closure gives them new routes from where they are."],
  ],
  "What you can do": [
    ["See a spot", "Click it, then press Send beside a camera. The camera is yours until you release it."],
    ["Try a change", "“What if” compares it with the plan in force, and touches nothing."],
    ["Change a rule", "“Rules” says what makes a good picture. A draft counts once it is published, and can be undone."],
  ],
  "The figures": Object.values(MEASURES),
  Keys: [["/", "Find a camera, a street or a position. Enter goes to the first."], ["Esc", "Clear the selection."], ["?", "This page."]],
};

export function showHelp() {
  const topic = ([title, rows]) => [h("h2", title), h("table", h("tbody", rows.map(([name, text]) => h("tr", h("th", name), h("td", text)))))];
  ask("How the room works", "Done", null, h("div.help", Object.entries(TOPICS).map(topic)));
}
