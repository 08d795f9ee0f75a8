// Signing in, spending a one-time link, and one's own account.

import { post, session } from "./api.js";
import { ask, field, form, h, show, toast } from "./dom.js";
import { room } from "./room.js";

const passwordField = (label, name, autocomplete) => field(label, h("input", { type: "password", name, autocomplete, required: true }));

const newPasswordFields = (label) => [
  passwordField(`${label} (10 characters or more)`, "password", "new-password"),
  passwordField("Type it again", "again", "new-password"),
];

function confirmed({ password, again }) {
  if (password !== again) throw new Error("The two passwords differ.");
  return password;
}

// Resolves once there is a session.
export async function signIn() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  let invited = null;
  if (code) {
    history.replaceState(null, "", "/");
    invited = await post("invitation", { code }).catch((error) => toast(error.message, "failed"));
  }
  if (session.token && !invited) return;
  await new Promise((resolve) => {
    async function submit(values) {
      const grant = invited ? post("join", { code, name: values.name, password: confirmed(values) }) : post("login", values);
      resolve(session.start(await grant));
    }
    const name = { name: "name", autocomplete: "username", required: true, autofocus: true, value: invited?.name ?? "", readonly: Boolean(invited?.name) };
    show(
      document.getElementById("page"),
      h(
        "div.door",
        { key: "door" },
        h("img", { src: "/console/icon.svg", alt: "" }),
        h("h1", invited ? "Make your login" : "Control room"),
        h("p.empty", invited ? `This link works once. Your role will be ${invited.role}.` : "Sign in to see the room."),
        form(
          submit,
          field("Name", h("input", name)),
          invited ? newPasswordFields("Password") : passwordField("Password", "password", "current-password"),
          h("button.primary", invited ? "Enter the room" : "Sign in"),
        ),
      ),
    );
  });
}

export function accountButtons() {
  async function submit(values) {
    await post("password", { old: values.old, new: confirmed(values) });
    toast("Your password is changed.");
  }
  const change = () => ask("Change your password", "Change", submit, passwordField("Present password", "old", "current-password"), newPasswordFields("New password"));
  async function signOut() {
    await post("logout").finally(session.end);
  }
  return [
    h("button.quiet.me", { title: "Change your password", onclick: change }, h("b", room.me.name), h("small", room.me.role)),
    h("button.quiet", { onclick: signOut }, "Sign out"),
  ];
}
