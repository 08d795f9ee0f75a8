// The rule editor's draft. It is kept in this tab until it is published, so a reload loses nothing.

import { get, post } from "./api.js";
import { room } from "./room.js";

const TRIAL_DELAY_MS = 120;

export const draft = {
  published: null, // {version, document, history}
  basedOn: null,
  document: null,
  isEdited: false,
  clashes: [],
  inputs: {},
  axes: {},
  trial: null, // the server's last word on the draft
  picture: null, // its last word on a draft that had no errors
  isTrialStale: true,
  effect: null,
};

const storageKey = () => `draft of ${room.me.name}`;
let timer, latestTrial;

export function startFrom(basedOn, document, isEdited, clashes = []) {
  Object.assign(draft, { basedOn, document: structuredClone(document), isEdited, clashes });
  changed();
}

export function discard() {
  startFrom(draft.published.version, draft.published.document, false);
}

export async function loadRules() {
  draft.published = await get("rules");
  const kept = JSON.parse(sessionStorage.getItem(storageKey()));
  if (!kept || kept.basedOn > draft.published.version) discard();
  else if (!draft.document) startFrom(kept.basedOn, kept.document, true);
}

export function edit(apply) {
  apply(draft.document);
  draft.isEdited = true;
  changed();
}

function changed() {
  const { basedOn, document, isEdited } = draft;
  if (isEdited) sessionStorage.setItem(storageKey(), JSON.stringify({ basedOn, document }));
  else sessionStorage.removeItem(storageKey());
  draft.effect = null;
  retry();
}

export const draftBody = () => ({ document: draft.document, based_on: draft.basedOn });

// Ask the server about the draft once typing pauses. Only the newest answer is used.
export function retry() {
  const mine = (latestTrial = Symbol());
  draft.isTrialStale = true;
  clearTimeout(timer);
  timer = setTimeout(async () => {
    const trial = await post("rules/trial", { ...draftBody(), inputs: draft.inputs, ...draft.axes });
    if (mine !== latestTrial) return;
    Object.assign(draft, { trial, picture: trial.picture ?? draft.picture, isTrialStale: false });
    room.redraw();
  }, TRIAL_DELAY_MS);
  room.redraw();
}
