// The one state: the index that is served, and the search. Every change goes through here.

import { addStep, finishRewrite, rewriteStep, searchInAddress } from "./address.js";
import { emptySearch, refit } from "./search.js";

export const state = {
  index: null,
  search: null,
  notes: [], // What no longer applies
  source: null, // The record that the search starts from, as the server last described it
  learned: null, // What the server learned, while the search uses that
};

const events = new EventTarget();
const announce = (...names) => names.forEach((name) => events.dispatchEvent(new Event(name)));

// The events are "index" when another is served, "search" when that has changed, and "controls"
// when those no longer show it.
export const on = (name, listener) => events.addEventListener(name, listener);

export const requestBody = () => ({
  ...structuredClone(state.search),
  version: state.index.version,
});

let activeControl = null;

export function change(edit) {
  endGesture();
  edit(state.search);
  state.notes = [];
  addStep(state.search);
  announce("controls", "search");
}

// For an edit that `control` already shows. A drag, or a run of typing, is one step of history.
export function changeFrom(control, edit) {
  if (control !== activeControl) endGesture();
  edit(state.search);
  (control === activeControl ? rewriteStep : addStep)(state.search);
  activeControl = control;
  announce("search");
}

export function endGesture() {
  finishRewrite();
  activeControl = null;
}

// Put right what the user did not choose, with no step of history.
export function correct(edit, ...notes) {
  edit(state.search);
  state.notes.push(...notes);
  rewriteStep(state.search);
  announce("controls", "search");
}

export function openAddress() {
  const saved = searchInAddress();
  activeControl = null;
  state.search = saved ?? emptySearch();
  state.notes = saved ? [] : ["The search in this address could not be read."];
  state.notes.push(...refit(state.search, state.index));
  announce("controls", "search");
}

export function useIndex(index) {
  const former = state.index;
  state.index = index;
  announce("index");
  if (former) correct((search) => (state.notes = refit(search, index, former)));
  else openAddress();
}
