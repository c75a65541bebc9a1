// Wires the page together: a control changes the state, and the rest follows the state.

import { takeToken } from "./address.js";
import { answer } from "./answers.js";
import { checkServer, followServer } from "./connection.js";
import { $, say } from "./dom.js";
import { showFields } from "./fields.js";
import { counted } from "./format.js";
import { showStatus } from "./learning.js";
import { showRules } from "./rules.js";
import { listAxes } from "./scatter.js";
import { emptySearch, isFeature } from "./search.js";
import { offerSharing } from "./sharing.js";
import { change, changeFrom, endGesture, on, openAddress, state } from "./state.js";

on("index", () => {
  const { name, n_rows, fields, target } = state.index;
  const sizes = [counted(n_rows, "row"), counted(fields.filter(isFeature).length, "feature")];
  say($("#about"), [name, ...sizes].join(" · "));
  document.title = `${name} · wsearch`;
  $("main").hidden = false;
  $("#learn").hidden = !target;
  $("#prediction").hidden = true;
  listAxes();
});

on("controls", () => {
  if (state.source?.id !== state.search.source) state.source = null;
  if (!state.search.learned) state.learned = null;
  showFields();
  showRules();
  $("#k").value = state.search.k;
});

on("search", () => {
  showStatus(state.notes.join(" "));
  $("#copied").hidden = true;
  answer();
});

$("#k").oninput = ({ target }) => changeFrom(target, (search) => (search.k = target.value));
$("#clear").onclick = () =>
  change((search) => {
    const { fingerprint, learned, k } = search;
    Object.assign(search, emptySearch(), { fingerprint, learned, k });
  });
$(".skip").onclick = () => $("#results").focus();
for (const name of ["pointerup", "focusout", "pagehide"]) addEventListener(name, endGesture);

// Back, Forward, and an address typed into this tab
addEventListener("popstate", () => {
  takeToken();
  if (state.index) openAddress();
  checkServer();
});

offerSharing();
takeToken();
followServer();
