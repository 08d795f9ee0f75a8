// The what-if screen. Nothing here changes the room.

import { get, post } from "./api.js";
import { comparisonTable, nowAndThen } from "./comparison.js";
import { field, h, section } from "./dom.js";
import { view } from "./map.js";
import { room } from "./room.js";
import { middleOf, pointOf, roadName, whereabouts } from "./streets.js";
import { percent, placeName } from "./words.js";

const TOOLS = {
  off: ["Switch off or close", "Click a camera to switch it off, or a road to close it."],
  add: ["Add a camera", "Click where a new camera would stand."],
  move: ["Move a camera", "Click a camera, then where it would stand."],
};

const blank = () => ({ changes: [], units: "", attackMinutes: "" });

let question = blank();
let tool = "off";
let lifted = null; // the camera being moved
let answer = null;
let isWorking = false;

function change(edit) {
  question = { ...question, ...edit };
  answer = null;
  room.redraw();
}

const without = (kind, id) => question.changes.filter((each) => each.kind !== kind || each.id !== id);

function toggle(kind, id, text) {
  const others = without(kind, id);
  change({ changes: others.length < question.changes.length ? others : [...others, { kind, id, text }] });
}

const ofKind = (kind) => question.changes.filter((each) => each.kind === kind);

async function compare() {
  const asked = question;
  isWorking = true;
  try {
    const reply = await post("whatif", {
      cameras_off: ofKind("off").map(({ id }) => id),
      roads_closed: ofKind("closed").map(({ id }) => id),
      cameras_added: ofKind("added").map(({ at }) => ({ at })),
      cameras_moved: ofKind("moved").map(({ id, at }) => ({ id, at })),
      units: asked.units === "" ? null : Number(asked.units),
      attack_s: asked.attackMinutes === "" ? null : 60 * Number(asked.attackMinutes),
    });
    if (asked === question) answer = reply;
  } finally {
    isWorking = false;
  }
}

export const whatIfScreen = {
  name: "What if",
  role: "operator",
  riskChange: () => answer?.risk_change,

  async onMapClick(point, camera, road) {
    if (tool === "off") {
      if (camera) toggle("off", camera.id, `Camera ${camera.id} is off`);
      else if (road) toggle("closed", road.id, `${roadName(road.id)} is closed`);
    } else if (tool === "move" && !lifted) {
      lifted = camera;
    } else {
      const { place } = await get("look", { x_m: point[0], y_m: point[1] });
      const [at, street] = [placeName(place), whereabouts(place)];
      const placed = lifted
        ? { kind: "moved", id: lifted.id, text: `Camera ${lifted.id} moves to ${street}`, from: pointOf(lifted) }
        : { kind: "added", id: at, text: `A camera is added at ${street}` };
      lifted = null;
      change({ changes: [...without(placed.kind, placed.id), { ...placed, at, point }] });
    }
  },

  marks: () => ({
    cameras: [...ofKind("off").map(({ id }) => id), lifted?.id],
    roads: ofKind("closed").map(({ id }) => id),
    spots: question.changes.map(({ point }) => point).filter(Boolean),
    rays: ofKind("moved").map(({ from, point }) => [from, point]),
  }),

  left() {
    const number = (key, placeholder, limits) =>
      h("input", { type: "number", ...limits, placeholder, value: question[key], oninput: (event) => change({ [key]: event.target.value }) });
    const toolButton = ([name, [text]]) =>
      h("button.chip", { "aria-pressed": String(tool === name), onclick: () => ([tool, lifted] = [name, null]) }, text);
    const changeRow = ({ kind, id, text }) =>
      h("div.line", h("span", text), h("button.quiet", { "aria-label": `Remove: ${text}`, onclick: () => toggle(kind, id) }, "×"));
    const isEmpty = !question.changes.length && question.units === "" && question.attackMinutes === "";
    return [
      section("On the map", null, h("div.chips", Object.entries(TOOLS).map(toolButton)), h("p.empty", TOOLS[tool][1]), question.changes.map(changeRow)),
      section(
        "Patrols and intruder",
        null,
        field("Units", number("units", `${room.atlas.units} now`, { min: 0, max: 200 })),
        field("Minutes that an attack takes", number("attackMinutes", `${room.atlas.attack_s.map((s) => +(s / 60).toFixed(1)).join(" or ")} now`, { min: 0, step: "any" })),
        h(
          "div.buttons.start",
          h("button.primary", { disabled: isEmpty || isWorking, onclick: compare }, isWorking ? "Working…" : "Compare"),
          h("button", { disabled: isEmpty, onclick: () => change(blank()) }, "Clear"),
        ),
      ),
    ];
  },

  right() {
    if (!answer) {
      const text = isWorking ? "Planning the changed site…" : "Choose a change and press Compare. The room itself is not touched.";
      return h("section.hint", { key: "hint" }, text);
    }
    function row({ id, risk_before, risk_after }) {
      const road = room.roadById.get(id);
      return h(
        "tr",
        h("th", h("button.place", { onclick: () => road.line.length && view.goTo(middleOf(road)) }, roadName(id))),
        h("td", percent(risk_before, 0)),
        h(`td.${risk_after > risk_before ? "worse" : "better"}`, percent(risk_after, 0)),
      );
    }
    const roads = answer.most_changed.length ? nowAndThen(answer.most_changed.map(row)) : h("p.empty", "None.");
    return [section("Result", null, comparisonTable(answer)), section("Roads whose risk changes most", null, roads)];
  },
};
