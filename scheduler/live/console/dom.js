// Builds and updates the page. Strings only ever become text nodes, so no name can turn into markup.

const LIVE_PROPERTIES = ["value", "checked"];

// h("button.primary", {onclick}, "Send"). A child that is false or null is left out.
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.given = children[0]?.constructor === Object ? children.shift() : {};
  node.append(...children.flat(Infinity).filter((child) => child !== false && child != null && child !== ""));
  if (classes.length) node.className = classes.join(" ");
  for (const [name, value] of Object.entries(node.given)) {
    // The browser cancels an event whose handler happens to return false, so none returns anything.
    if (name.startsWith("on")) node[name] = value && ((event) => void value(event));
    else if (LIVE_PROPERTIES.includes(name) || name === "paint") node[name] = value;
    else if (name === "style") node.style.cssText = value;
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return node;
}

// Make a node's children match new ones, changing only what differs, so that focus and scrolling stay.
export function show(parent, ...children) {
  matchChildren(parent, h("div", children));
  for (const canvas of parent.querySelectorAll("canvas")) canvas.paint?.(canvas);
}

function matchChildren(parent, wanted) {
  const fresh = [...wanted.childNodes];
  fresh.forEach((child, position) => {
    const old = parent.childNodes[position];
    if (!old) parent.append(child);
    else if (old.nodeName !== child.nodeName || old.given?.key !== child.given?.key) old.replaceWith(child);
    else match(old, child);
  });
  while (parent.childNodes.length > fresh.length) parent.lastChild.remove();
}

function match(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    const isTheBrowsers = name === "open" || (old.paint && ["width", "height"].includes(name));
    if (value === old.getAttribute(name) || isTheBrowsers) continue;
    if (value === null) old.removeAttribute(name);
    else if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  matchChildren(old, fresh);
  for (const name in { ...old.given, ...fresh.given }) {
    const value = fresh.given[name];
    if (name.startsWith("on") || name === "paint") old[name] = fresh[name];
    else if (LIVE_PROPERTIES.includes(name) && value !== old.given[name] && old[name] !== value) old[name] = value;
  }
  old.given = fresh.given;
}

export function toast(text, kind = "done") {
  const note = h(`div.toast.${kind}`, { onclick: () => note.remove() }, text);
  document.getElementById("toasts").append(note);
  setTimeout(() => note.remove(), kind === "done" ? 3500 : 10000);
}

export function field(label, control) {
  return h("label.field", h("span", label), control);
}

// `options` are values, or pairs of a value and its label.
export function select(attributes, options) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return h("select", attributes, pairs.map(([value, label]) => h("option", { value }, label)));
}

export function section(title, extra, ...children) {
  return h("section", { key: title, "aria-label": title }, h("div.heading", h("h2", title), extra), children);
}

export function meter(share, kind = "") {
  return h(`span.meter.${kind}`, h("i", { style: `width: ${(100 * Math.max(0, Math.min(1, share))).toFixed(1)}%` }));
}

// A form whose values go to `submit`. If that throws, the reason is shown in the form.
export function form(submit, ...children) {
  const complaint = h("p.complaint", { role: "alert" });
  async function onsubmit(event) {
    event.preventDefault();
    const values = Object.fromEntries(new FormData(event.target));
    if (event.submitter) event.submitter.disabled = true;
    try {
      await submit(values);
    } catch (error) {
      complaint.textContent = error.message;
    }
    if (event.submitter) event.submitter.disabled = false;
  }
  return h("form", { onsubmit }, children.slice(0, -1), complaint, children.at(-1));
}

// A dialog that stays open until `submit` succeeds or it is cancelled.
export function ask(title, action, submit, ...children) {
  const buttons = h(
    "div.buttons",
    submit && h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
    h("button.primary", action),
  );
  const done = async (values) => {
    await submit?.(values);
    dialog.close();
  };
  const attributes = { "aria-label": title, onclose: () => dialog.remove() };
  const dialog = h("dialog", attributes, h("h1", title), form(done, ...children, buttons));
  document.body.append(dialog);
  dialog.showModal();
}

export function whyField(required = false) {
  const attributes = { name: "why", maxlength: 2000, required, autocomplete: "off" };
  return field(required ? "Why" : "Why (optional)", h("input", attributes));
}

// A canvas's context, in CSS pixels at the screen's own sharpness, and cleared.
export function sharpContext(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.lineCap = pen.lineJoin = "round";
  return pen;
}
