// The search in the address, and the steps of the browser's history.

import { emptySearch } from "./search.js";

// Changing the address is slow, and browsers limit how often it may happen, so wait for a pause.
const REWRITE_AFTER_MS = 250;

const isText = (value) => typeof value === "string";
const isField = ({ name, values, weight }) =>
  [name, weight ?? "", ...Object.values(values)].every(isText) && weight !== undefined;
const isRule = ({ type, column, text }) => [type, column, text].every(isText);

// The token arrives in the fragment, which browsers never send, and leaves the address at once.
// It is kept for this host and port, so that a bookmark opens in a new tab.
export function takeToken() {
  const given = new URLSearchParams(location.hash.slice(1));
  if (!given.has("token")) return;
  localStorage.setItem("token", given.get("token"));
  given.delete("token");
  history.replaceState(null, "", `#${given}`);
}

// Null if the address is damaged
export function searchInAddress() {
  cancelRewrite();
  const empty = emptySearch();
  try {
    const saved = JSON.parse(new URLSearchParams(location.hash.slice(1)).get("search") ?? "{}");
    const search = { ...empty, ...saved };
    const isSound =
      Object.keys(saved).every((name) =>
        name === "source" ? isText(saved.source) : typeof saved[name] === typeof empty[name],
      ) &&
      [...search.fields, ...search.before].every(isField) &&
      search.rules.every(isRule);
    return isSound ? search : null;
  } catch {
    return null;
  }
}

function addressOf(search) {
  const empty = emptySearch();
  const given = Object.entries(search).filter(
    ([name, value]) => JSON.stringify(value) !== JSON.stringify(empty[name]),
  );
  return `#${new URLSearchParams({ search: JSON.stringify(Object.fromEntries(given)) })}`;
}

let pending = null;
let timer;

function cancelRewrite() {
  clearTimeout(timer);
  pending = null;
}

export function finishRewrite() {
  if (pending) history.replaceState(null, "", addressOf(pending));
  cancelRewrite();
}

export function rewriteStep(search) {
  cancelRewrite();
  timer = setTimeout(finishRewrite, REWRITE_AFTER_MS);
  pending = search;
}

export function addStep(search) {
  finishRewrite();
  const address = addressOf(search);
  if (address !== location.hash) history.pushState(null, "", address);
}
