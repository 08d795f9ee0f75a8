// The console's frame: the top bar, the screens, and the loop that redraws them.

import { accessScreen } from "./access.js";
import { followState } from "./action.js";
import { auditScreen } from "./audit.js";
import { h, show, toast } from "./dom.js";
import { liveScreen } from "./live.js";
import { showMap, startMap } from "./map.js";
import { enterRoom, keepFresh, may, room } from "./room.js";
import { rulesScreen } from "./rules.js";
import { accountButtons, signIn } from "./signin.js";
import { whatIfScreen } from "./whatif.js";
import { clock, percent } from "./words.js";

// A screen has either `left` and `right` panels beside the map, or a `page` of its own.
const SCREENS = { live: liveScreen, whatif: whatIfScreen, rules: rulesScreen, audit: auditScreen, access: accessScreen };
const FIGURES = [
  ["Risk left", "residual_risk", "The share of attacks that neither a patrol interrupts nor a camera sees"],
  ["Camera cover", "cover", "How well the planned views show the roads"],
  ["Patrol catch", "catch_watching", "The share of attacks that patrols interrupt, if the intruder has studied them"],
];

const element = (id) => document.getElementById(id);
const allowedScreens = () => Object.entries(SCREENS).filter(([, screen]) => may(screen.role));
const openScreen = () => allowedScreens().find(([name]) => location.hash === `#${name}`)?.[1] ?? liveScreen;

function topBar(open) {
  const { plan, planning, problems, time } = room.state;
  const [kind, status] = room.lostSince ? ["lost", "No connection"] : planning ? ["busy", "Planning"] : problems.length ? ["lost", "Needs attention"] : ["well", "Plan up to date"];
  const tab = ([name, screen]) => h("a", { href: `#${name}`, "aria-current": screen === open && "page" }, screen.name);
  const figure = ([name, key, title]) => h("div", { title }, h("dt", name), h("dd", plan ? percent(plan.summary[key]) : "–"));
  return [
    h("img", { src: "/console/icon.svg", alt: "" }),
    h("h1", room.atlas.name),
    h("nav", allowedScreens().map(tab)),
    h("dl.figures", FIGURES.map(figure)),
    h(`span.status.${kind}`, { title: planning }, h("i.dot"), status),
    h("time", { title: room.atlas.timezone }, clock(time)),
    accountButtons(),
  ];
}

function redraw() {
  const screen = openScreen();
  const lost = room.lostSince && `The server has not answered since ${clock(room.lostSince)}. What you see is out of date.`;
  document.body.classList.toggle("lost", Boolean(lost));
  show(element("top"), topBar(screen));
  show(element("banners"), (lost ? [lost] : room.state.problems).map((text) => h("p", text)));
  element("room").hidden = Boolean(screen.page);
  element("page").hidden = !screen.page;
  show(element("page"), screen.page?.());
  show(element("left"), screen.left?.());
  show(element("right"), screen.right?.());
  if (!screen.page) showMap(screen);
}

// Any action that the server refuses ends here, with the server's own sentence.
addEventListener("unhandledrejection", (event) => toast(event.reason.message, "failed"));
addEventListener("hashchange", () => location.hash.startsWith("#code=") && location.reload());

await signIn();
await enterRoom();
document.title = `${room.atlas.name} · Control room`;
room.redraw = redraw;
startMap();
addEventListener("click", () => setTimeout(redraw)); // after whatever the click changed
addEventListener("keydown", (event) => event.key === "Escape" && !document.querySelector("dialog") && (room.selected = null));
function switchScreen() {
  openScreen().open?.();
  redraw();
}
addEventListener("hashchange", switchScreen);
switchScreen();
keepFresh(() => {
  followState();
  redraw();
});
