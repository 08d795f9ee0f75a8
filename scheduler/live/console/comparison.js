// A what-if's answer beside today's figures.

import { h } from "./dom.js";
import { MEASURES, minutes, percent } from "./words.js";

// Name, key, how it is written, and the sign of a change for the better.
const ROWS = [
  ...Object.entries(MEASURES).map(([key, [name]]) => [name, key, percent, key === "residual_risk" ? -1 : 1]),
  ["Longest gap", "max_gap_s", minutes, -1],
  ["Shortest lap", "lap_s", minutes, -1],
];

export const nowAndThen = (rows) => h("table.numbers", h("thead", h("tr", h("th"), h("th", "Now"), h("th", "Then"))), h("tbody", rows));

export function comparisonTable({ verdict, before, after, within_noise }) {
  function row([name, key, write, better]) {
    const isSame = within_noise || write(before[key]) === write(after[key]);
    const kind = isSame ? "same" : better * (after[key] - before[key]) > 0 ? "better" : "worse";
    return h("tr", h("th", name), h("td", write(before[key])), h(`td.${kind}`, write(after[key])));
  }
  return [h("p.verdict", verdict), nowAndThen(ROWS.map(row))];
}
