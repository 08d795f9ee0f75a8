// The list of units, and the selected one's way ahead, to be read out over the radio.

import { h, section } from "./dom.js";
import { reveal } from "./map.js";
import { may, room } from "./room.js";
import { dismissButton } from "./selection.js";
import { clock, shortClock } from "./words.js";

const MOST_TURNS = 14;

const isAhead = (leg) => Date.parse(leg.enter) > Date.parse(room.state.time);

// The legs still to be begun at which the street changes.
const turnsAhead = (legs = []) => legs.filter((leg, at) => isAhead(leg) && leg.name !== legs[at - 1]?.name);

export function patrolList() {
  function row(unit) {
    const legs = room.routes[unit.unit - 1]?.legs ?? [];
    const waiting = legs.length ? `Waiting until ${shortClock(legs.find(isAhead)?.enter ?? room.state.time)}` : "Waiting";
    const next = turnsAhead(legs).slice(0, 3).map((leg) => leg.name);
    const onclick = () => {
      room.selected = { unit: unit.unit };
      if (unit.place) reveal(unit.place);
    };
    return h(
      "button.row",
      { onclick, "aria-current": room.selected?.unit === unit.unit && "true" },
      h("span.number", unit.unit),
      h("span.lines", h("b", unit.name), h("small", unit.is_moving ? (next.length ? `Next: ${next.join(", ")}` : "Driving") : waiting)),
    );
  }
  const shift = room.state.plan && h("small", `Shift ends ${shortClock(room.state.plan.shift_end)}`);
  return section("Patrols", shift, h("div.units", room.state.units.length ? room.state.units.map(row) : h("p.empty", "This site has no units.")));
}

export function unitPanel({ unit: number, legs }) {
  const unit = room.state.units[number - 1];
  const turns = turnsAhead(legs).slice(0, MOST_TURNS).map((leg) => h("tr", h("td", clock(leg.enter)), h("th", leg.name)));
  return section(
    "Patrol",
    dismissButton(),
    h("div.title", h("h3", `Unit ${number}`), h("small", `By the plan, it is ${unit.is_moving ? "driving" : "waiting"} here: ${unit.name}.`)),
    may("operator") ? h("table.turns", h("tbody", turns)) : h("p.empty", "Seeing routes takes the role operator."),
    may("operator") && h("small", "If it is somewhere else, click that road and press “Unit is here”."),
  );
}
