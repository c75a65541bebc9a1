// Learning weights, and going back to the index's own.

import { call } from "./api.js";
import { recover } from "./connection.js";
import { $, say } from "./dom.js";
import { rounded } from "./format.js";
import { fieldNamed, isFeature } from "./search.js";
import { change, requestBody, state } from "./state.js";

const errorsOf = ({ metric, before, after, n_held_out }) =>
  `${metric} on ${rounded(n_held_out)} held-out rows: ` +
  `${rounded(before)} with the index's own weights, ${rounded(after)} after learning.`;

function adopt(search, found) {
  state.learned = found;
  search.learned = true;
  for (const field of search.fields.filter(isFeature)) {
    const isOff = field.weight.trim() && Number(field.weight) === 0;
    if (!isOff) field.weight = String(found.weights[field.name]);
  }
}

export const showStatus = (text) => say($("#status"), text);

$("#learn").onclick = async ({ target }) => {
  const sent = requestBody();
  target.disabled = true;
  say(target, "Learning…");
  try {
    const found = await call("learn", sent);
    if (sent.version !== state.index.version) showStatus("The index changed. Learn again.");
    else if (found.improved) change((search) => adopt(search, found));
    else showStatus(`${errorsOf(found)} That is no clear gain, so your weights stay.`);
  } catch (error) {
    recover(error);
  }
  target.disabled = false;
  say(target, "Learn weights");
};

$("#reset").onclick = () =>
  change((search) => {
    search.learned = false;
    for (const field of search.fields.filter(isFeature))
      field.weight = String(fieldNamed(state.index, field.name).weight);
  });

// The error was measured with every feature at its learned weight, so say if this search differs.
export function showLearned({ learned: found, is_as_scored }) {
  if (found && state.search.learned) state.learned = found;
  $("#learned").hidden = !found;
  if (!found) return;
  const scope = is_as_scored
    ? "That model makes this prediction."
    : "That is with every feature at its learned weight, and no rules. " +
      "This search differs, and so may its error.";
  say($("#learned p"), `${errorsOf(found)} ${scope}`);
  say($("#learned code"), found.command);
}
