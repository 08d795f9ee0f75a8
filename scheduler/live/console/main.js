// The console's frame: the top bar, the screens, and the loop that redraws them.

import { accessScreen } from "./access.js";
import { followState } from "./action.js";
import { auditScreen } from "./audit.js";
import { h, show, toast } from "./dom.js";
import { announceNews } from "./events.js";
import { showHelp } from "./help.js";
import { liveScreen } from "./live.js";
import { showMap, startMap } from "./map.js";
import { enterRoom, keepFresh, may, room } from "./room.js";
import { rulesScreen } from "./rules.js";
import { accountButtons, signIn } from "./signin.js";
import { whatIfScreen } from "./whatif.js";
import { MEASURES, clock, percent } from "./words.js";

// A screen has either `left` and `right` panels beside the map, or a `page` of its own.
const SCREENS = { live: liveScreen, whatif: whatIfScreen, rules: rulesScreen, audit: auditScreen, access: accessScreen };

const element = (id) => document.getElementById(id);
const allowedScreens = () => Object.entries(SCREENS).filter(([, screen]) => may(screen.role));
const openScreen = () => allowedScreens().find(([name]) => location.hash === `#${name}`)?.[1] ?? liveScreen;

function topBar(open) {
  const { plan, planning, problems, time } = room.state;
  const [kind, status] = room.lostSince ? ["lost", "No connection"] : planning ? ["busy", "Planning"] : problems.length ? ["lost", "Needs attention"] : ["well", "Plan up to date"];
  const events = room.state.alerts.length + room.state.incidents.length;
  const badge = events > 0 && h("span.badge", { title: "Alerts and open incidents" }, events);
  const tab = ([name, screen]) => h("a", { href: `#${name}`, "aria-current": screen === open && "page" }, screen.name, screen === liveScreen && badge);
  const figure = ([key, [name, title]]) => h("div", { title }, h("dt", name), h("dd", plan ? percent(plan.summary[key]) : "–"));
  return [
    h("img", { src: "/console/icon.svg", alt: "" }),
    h("h1", room.atlas.name),
    h("nav", allowedScreens().map(tab)),
    h("dl.figures", Object.entries(MEASURES).map(figure)),
    h(`span.status.${kind}`, { title: planning }, h("i.dot"), status),
    h("time", { title: room.atlas.timezone }, clock(time)),
    h("button.quiet", { "aria-label": "Help", title: "How the room works", onclick: showHelp }, "?"),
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

function onKey(event) {
  if (document.querySelector("dialog") || event.ctrlKey || event.metaKey) return;
  if (event.key === "Escape") room.selected = null;
  if (event.target.matches("input, select")) return;
  if (event.key === "?") showHelp();
  if (event.key === "/") {
    event.preventDefault();
    document.querySelector("input[type=search]")?.select();
  }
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
addEventListener("keydown", onKey);
function switchScreen() {
  openScreen().open?.();
  redraw();
}
addEventListener("hashchange", switchScreen);
switchScreen();
keepFresh(() => {
  followState();
  announceNews();
  redraw();
});
