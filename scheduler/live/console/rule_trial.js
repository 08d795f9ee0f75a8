// The draft's surface, and what it makes of a trial input.

import { field, h, meter, section, select, sharpContext } from "./dom.js";
import { draft, retry } from "./draft.js";
import { GOOD_RAMP, colour, figure, gradient, percent, shade } from "./words.js";

const MARGIN = { left: 92, right: 26, top: 12, bottom: 50 };
const MOST_FIRED = 8;

function setInputs(values) {
  Object.assign(draft.inputs, values);
  retry();
}

// Where a value lies along an input's axis, from 0 to 1, and back. The terms are evenly spaced.
function shareOf({ terms, positions, is_category }, value) {
  if (is_category) return (terms.indexOf(value) + 0.5) / terms.length;
  const number = positions[terms.indexOf(value)] ?? Number(String(value).replace(",", "."));
  const low = Math.min(Math.max(positions.findLastIndex((position) => position <= number), 0), terms.length - 2);
  const between = (number - positions[low]) / (positions[low + 1] - positions[low]);
  return (low + Math.max(0, Math.min(1, between))) / (terms.length - 1);
}

function valueAt({ terms, positions, is_category }, share) {
  share = Math.max(0, Math.min(1 - 1e-9, share));
  if (is_category) return terms[Math.floor(share * terms.length)];
  const at = share * (terms.length - 1);
  const low = Math.floor(at);
  return figure(positions[low] + (at - low) * (positions[low + 1] - positions[low]));
}

const plotSize = (canvas) => [canvas.clientWidth - MARGIN.left - MARGIN.right, canvas.clientHeight - MARGIN.top - MARGIN.bottom];
const axesOf = (picture) => [picture.x, picture.y].map((name) => picture.inputs.find((input) => input.name === name));
const titleOf = (input) => (input.unit ? `${input.name} (${input.unit})` : input.name);

function paintSurface(canvas, picture) {
  const stamp = [picture, canvas.clientWidth, canvas.clientHeight];
  if (stamp.every((part, at) => part === canvas.stamp?.[at])) return;
  canvas.stamp = stamp;
  const [pen, [width, height], [x, y]] = [sharpContext(canvas), plotSize(canvas), axesOf(picture)];
  const [worst, best] = picture.utility_range;
  pen.translate(MARGIN.left, MARGIN.top);
  picture.surface.forEach((scores, row) =>
    scores.forEach((score, column) => {
      const [across, down] = [width / scores.length, height / picture.surface.length];
      pen.fillStyle = shade(GOOD_RAMP, (score - worst) / (best - worst));
      pen.fillRect(Math.floor(column * across), Math.floor(height - (row + 1) * down), Math.ceil(across) + 1, Math.ceil(down) + 1);
    }),
  );
  function tick(at, rule, text) {
    pen.fillStyle = "#ffffff30";
    pen.fillRect(...rule);
    pen.fillStyle = colour("muted");
    text.forEach((line, number) => pen.fillText(line, at[0], at[1] + 13 * number));
  }
  const named = (input, term, at) => (input.is_category ? [term] : [term, figure(input.positions[at])]);
  pen.font = "11px system-ui, sans-serif";
  pen.textAlign = "center";
  x.terms.forEach((term, at) => tick([shareOf(x, term) * width, height + 16], [shareOf(x, term) * width, 0, 1, height], named(x, term, at)));
  pen.fillText(titleOf(x), width / 2, height + 45);
  pen.textAlign = "right";
  y?.terms.forEach((term, at) => {
    const down = (1 - shareOf(y, term)) * height;
    tick([-7, down + 4], [0, down, width, 1], [named(y, term, at).join(" ")]);
  });
  const trial = [shareOf(x, x.value) * width, y ? (1 - shareOf(y, y.value)) * height : height / 2];
  for (const [strokeStyle, lineWidth] of [[colour("map"), 5], ["#fff", 2]]) {
    Object.assign(pen, { strokeStyle, lineWidth });
    pen.beginPath();
    pen.arc(...trial, 7, 0, 2 * Math.PI);
    pen.stroke();
  }
  pen.rotate(-Math.PI / 2);
  pen.textAlign = "center";
  if (y) pen.fillText(titleOf(y), -height / 2, 10 - MARGIN.left);
}

export function surfacePanel(picture) {
  const [x, y] = axesOf(picture);
  function point(event) {
    if (!(event.buttons & 1)) return;
    const [width, height] = plotSize(event.target);
    const across = { [x.name]: valueAt(x, (event.offsetX - MARGIN.left) / width) };
    setInputs({ ...across, ...(y && { [y.name]: valueAt(y, 1 - (event.offsetY - MARGIN.top) / height) }) });
  }
  function axisChoice(axis, other) {
    function onchange({ target }) {
      draft.axes = { [axis]: target.value, [other]: target.value === picture[other] ? picture[axis] : picture[other] };
      retry();
    }
    return select({ value: picture[axis], "aria-label": `The ${axis} axis`, onchange }, picture.inputs.map(({ name }) => name));
  }
  const canvas = { role: "img", "aria-label": "The score for every input", onpointerdown: point, onpointermove: point };
  const [worst, best] = picture.utility_range;
  return section(
    "Surface",
    h("div.buttons", picture.inputs.length > 2 && [axisChoice("x", "y"), axisChoice("y", "x")], h("small", figure(worst)), h("div.ramp", { style: gradient(GOOD_RAMP) }), h("small", figure(best))),
    h("canvas.surface", { ...canvas, paint: (element) => paintSurface(element, picture) }),
  );
}

export function trialPanel(picture) {
  function control(input) {
    const given = { value: draft.inputs[input.name] ?? input.value, oninput: ({ target }) => setInputs({ [input.name]: target.value || null }) };
    const choice = input.is_category ? select(given, input.terms) : h("input", { ...given, inputmode: "decimal", placeholder: "unknown" });
    return field(titleOf(input), choice);
  }
  const { score, lower, upper, grade, fired } = picture.explanation;
  const isRange = upper - lower > 5e-4;
  const share = (text, weight) => h("div.share", h("span", text), meter(weight), h("small", percent(weight, 0)));
  return section(
    "Trial",
    h("small", "Type an input, or click the surface"),
    h(
      "div.trial",
      picture.inputs.map(control),
      h("div.result", h("output", { "aria-label": "Score" }, score.toFixed(3)), h("small", isRange ? `from ${lower.toFixed(3)} to ${upper.toFixed(3)}` : grade)),
    ),
    h("p.complaint", draft.trial.input_problem),
    h("div.fired", fired.slice(0, MOST_FIRED).map(({ index, weight, sentence, feeds }) => share(`${feeds} ${index + 1}. ${sentence}`, weight))),
    !fired.length && h("p.empty", "No rule fires, so the rules know nothing of this input."),
  );
}
