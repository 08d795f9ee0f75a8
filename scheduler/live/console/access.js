// Users and tokens, for admins.

import { address, get, post, send } from "./api.js";
import { ask, field, h, section, select, toast } from "./dom.js";
import { ROLES, room } from "./room.js";

const POWERS = {
  viewer: "Sees the map, the lists and the rules, but not the routes ahead.",
  operator: "Also sees routes and the audit log, takes cameras, reports events, posts targets and asks what-ifs.",
  "rule-editor": "Also publishes and undoes rules.",
  admin: "Also manages access, switches cameras to live, and exports the audit log.",
};

let roster = null;

async function load() {
  roster = await get("users");
  room.redraw();
}

function showSecret(title, advice, secret) {
  const onfocus = (event) => event.target.select();
  ask(title, "Done", null, h("p", advice), h("input.secret", { readonly: true, value: secret, "aria-label": title, onfocus }));
}

const showLink = (name, { link }) => showSecret("One-time link", `Give this to ${name}, who chooses a password there. It works once, within a day.`, link);

function add(title, action, path, showAnswer) {
  async function submit(account) {
    showAnswer(account.name, await post(path, account));
    await load();
  }
  const name = field("Name", h("input", { name: "name", required: true, maxlength: 64, autocomplete: "off" }));
  return h("button.primary", { onclick: () => ask(title, action, submit, name, field("Role", select({ name: "role" }, ROLES))) }, title);
}

function removal(verb, name, path) {
  const submit = () => send("DELETE", path).then(load);
  return h("button.quiet", { onclick: () => ask(`${verb} ${name}?`, verb, submit) }, verb);
}

function userRow({ name, role }) {
  async function onchange({ target }) {
    try {
      await send("PUT", address`users/${name}/role`, { role: target.value });
      toast(`${name} now has the role ${target.value}.`);
    } catch (error) {
      target.value = role;
      throw error;
    }
    await load();
  }
  const submit = async () => showLink(name, await post(address`users/${name}/reset`));
  const reset = () => ask(`Reset the password of ${name}?`, "Reset", submit, h("p", "Their sessions end at once."));
  return h(
    "tr",
    { key: name },
    h("th", name),
    h("td", select({ value: role, "aria-label": `Role of ${name}`, onchange }, ROLES)),
    h("td.actions", name !== room.me.name && [h("button.quiet", { onclick: reset }, "Reset password"), removal("Remove", name, address`users/${name}`)]),
  );
}

export const accessScreen = {
  name: "Access",
  role: "admin",
  open: load,

  page() {
    if (!roster) return h("p.empty", "Loading…");
    const row = (name, text, action) => h("tr", { key: name }, h("th", name), h("td", text), h("td.actions", action));
    const invited = roster.invited.map(({ name, role }) => row(name, `${role}, invited`, removal("Withdraw", name, address`users/${name}`)));
    const tokens = roster.tokens.map(({ name, role }) => row(name, role, removal("Revoke", name, address`tokens/${name}`)));
    const showToken = (_, { token }) => showSecret("Token", "This is not shown again. Send it as Authorization: Bearer TOKEN.", token);
    const table = (...rows) => h("table.log", h("tbody", rows));
    return h(
      "div.sheet.narrow",
      section("People", add("Invite someone", "Invite", "users", showLink), table(roster.users.map(userRow), invited)),
      section("Programs", add("Make a token", "Make", "tokens", showToken), tokens.length ? table(tokens) : h("p.empty", "No program has a token.")),
      section("Roles", null, table(ROLES.map((role) => h("tr", h("th", role), h("td", POWERS[role]))))),
    );
  },
};
