// How figures, times and states are written and coloured.

import { room } from "./room.js";

export const DUTIES = {
  tracking: "Tracking",
  tour: "On tour",
  held: "Held",
  fixed: "Fixed",
  idle: "Idle",
  outside: "Outside control",
  offline: "Out of service",
};

export const percent = (share, digits = 1) => `${(100 * share).toFixed(digits)}%`;
export const figure = (value) => String(Number(value.toPrecision(Math.abs(value) >= 1000 ? 6 : 3)));
export const count = (number, thing) => `${number.toLocaleString("en")} ${thing}${number === 1 ? "" : "s"}`;
export const minutes = (seconds) => (seconds == null ? "none" : `${Math.round(seconds / 60)} min`);

const formats = {};

// Times are on the site's clock, wherever the browser is.
function written(name, options, time) {
  formats[name] ??= new Intl.DateTimeFormat("sv", { ...options, timeZone: room.atlas.timezone });
  return formats[name].format(new Date(time));
}

export const clock = (time) => written("clock", { timeStyle: "medium" }, time);
export const shortClock = (time) => written("short", { timeStyle: "short" }, time);
export const dateAndClock = (time) => written("full", { dateStyle: "short", timeStyle: "medium" }, time);

export const MEASURES = {
  residual_risk: ["Risk left", "The share of attacks that neither a patrol interrupts nor a camera sees. Roads near an incident or an alert count for more, so it can fall when one comes."],
  cover: ["Camera cover", "How well the cameras' tours show the roads. Valuable roads count for more."],
  catch_watching: ["Patrol catch", "The share of attacks that patrols interrupt, if the intruder has studied them."],
};

export function ago(time) {
  const seconds = (new Date(room.state.time) - new Date(time)) / 1000;
  if (seconds < 60) return "just now";
  return seconds < 5400 ? `${minutes(seconds)} ago` : `${Math.round(seconds / 3600)} h ago`;
}

export const placeName = (place) =>
  place.lat == null ? `${place.x_m.toFixed(0)}, ${place.y_m.toFixed(0)}` : `${place.lat.toFixed(5)}, ${place.lon.toFixed(5)}`;

export function doing(state) {
  if (state.duty === "held") return `Held by ${state.held_by}`;
  if (state.duty !== "tracking") return DUTIES[state.duty];
  return { "(incident)": "On an incident", "(alert)": "On an alert" }[state.source] ?? `Following ${state.target}`;
}

const colours = {};

// The style sheet is the one place where colours are chosen.
export function colour(name) {
  return (colours[name] ??= getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim());
}

// From 0 to 1 along a list of [red, green, blue].
export function shade(ramp, share) {
  const at = Math.max(0, Math.min(1, share)) * (ramp.length - 1);
  const low = Math.min(Math.floor(at), ramp.length - 2);
  return `rgb(${ramp[low].map((value, part) => Math.round(value + (ramp[low + 1][part] - value) * (at - low)))})`;
}

// Red is kept for incidents, so that they stand out on any map.
export const RISK_RAMP = [[56, 76, 100], [104, 104, 110], [168, 128, 96], [228, 142, 78]];
export const GOOD_RAMP = [[46, 44, 92], [52, 92, 144], [36, 148, 144], [98, 200, 104], [248, 230, 72]];
export const CHANGE_RAMP = [[70, 190, 255], [58, 72, 90], [255, 110, 80]];
export const gradient = (ramp) => `background: linear-gradient(90deg, ${ramp.map((stop) => `rgb(${stop})`)})`;
