// Starting from a stored record: finding one, showing that it is the source, and going back.

import { call } from "./api.js";
import { recover } from "./connection.js";
import { $, say } from "./dom.js";
import { picker } from "./picker.js";
import { addFeaturesOf, leaveSource, startFrom, unusedFeatures } from "./search.js";
import { change, correct, state } from "./state.js";

function take(record) {
  state.source = record;
  change((search) => startFrom(search, state.index, record, state.learned));
}

export const startFromId = (id) =>
  call(`record?${new URLSearchParams({ id })}`).then(take, recover);

picker($("#find"), async (text) => {
  const found = (await call(`records?${new URLSearchParams({ text })}`).catch(recover)) ?? [];
  return found.map((record) => ({
    name: record.id,
    detail: record.label,
    take: () => take(record),
  }));
});

$("#example").onclick = () => startFromId(state.index.example);
$("#restore").onclick = () => take(state.source);
$("#leave").onclick = () => change(leaveSource);
$("#use-all").onclick = () =>
  change((search) => addFeaturesOf(search, state.index, state.source, state.learned));

// `record` is what the server found under the search's source.
export function showSource(record) {
  const { search, index } = state;
  state.source = record;
  $("#source").hidden = !record;
  if (!record) {
    const note = `Record ${search.source} is not in the index now. These were its values.`;
    if (search.source !== null) correct(() => (search.source = null), note);
    return;
  }
  say($("#source strong"), `From record ${record.id}${record.is_edited ? ", with changes" : ""}`);
  say($("#source small"), record.label);
  $("#restore").hidden = !record.is_edited;
  $("#use-all").hidden = !unusedFeatures(search, index, record, state.learned).length;
}
