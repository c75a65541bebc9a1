// Asking for the neighbours and the prediction, and showing whether they are current.

import { call, newestOnly } from "./api.js";
import { recover, showError } from "./connection.js";
import { $, $$ } from "./dom.js";
import { showLearned } from "./learning.js";
import { showNeighbours } from "./neighbours.js";
import { showNoPrediction, showPrediction } from "./prediction.js";
import { clearProblems, holdProblems, showProblems } from "./problems.js";
import { showScatter } from "./scatter.js";
import { showSource } from "./source.js";
import { requestBody, state } from "./state.js";

const FADE_AFTER_MS = 500;
const INTERVAL_AFTER_MS = 120;

// Each search has a number, and a card holds the number of the one that it shows.
let newest = 0;
let intervalTimer;
const fadeTimers = new Map();

// A card that is behind fades, unless answers keep coming, as they do in a drag.
function markIfBehind(card) {
  const isBehind = Number(card.dataset.shows) !== newest;
  card.ariaBusy = isBehind;
  if (!isBehind || fadeTimers.has(card)) return;
  fadeTimers.set(
    card,
    setTimeout(() => card.classList.add("faded"), FADE_AFTER_MS),
  );
}

function settle(card, number) {
  card.dataset.shows = number;
  clearTimeout(fadeTimers.get(card));
  fadeTimers.delete(card);
  card.classList.remove("faded");
  markIfBehind(card);
}

const askNeighbours = newestOnly(async (number) => {
  const sent = requestBody();
  try {
    const reply = await call("neighbours", sent);
    if (sent.version !== state.index.version) return;
    clearProblems();
    showNeighbours(reply, sent);
    showScatter(reply, sent);
    showLearned(reply);
    if (sent.source === state.search.source) showSource(reply.source);
    settle($("#neighbours"), number);
    for (const button of $$(".share")) button.disabled = !reply.results;
    // Not before now, as the two would compete for the server.
    if (reply.results && state.index.target) askPrediction(number, false);
    else hidePrediction(number);
  } catch (error) {
    if (!error.problems) return recover(error);
    if (number !== newest) return;
    showProblems(error);
    showSource(error.source);
  }
});

// Asks about the newest search, though only search number `checked` is known to have neighbours.
// New weights need a new interval, which takes longer than the value and so waits for a pause.
const askPrediction = newestOnly(async (checked, wantsInterval) => {
  const [card, number, sent] = [$("#prediction"), newest, requestBody()];
  const withInterval = wantsInterval && number === checked;
  if (!withInterval && Number(card.dataset.shows) === number) return;
  const outcome = await call(`prediction?interval=${withInterval}`, sent).catch((error) => error);
  if (sent.version !== state.index.version || number < card.dataset.shows) return;
  if (outcome instanceof Error && !outcome.problems) return recover(outcome);
  if (outcome instanceof Error && number !== checked) return; // The neighbours will say why.
  const isWhole = withInterval || !state.index.has_interval || outcome instanceof Error;
  if (outcome instanceof Error) showNoPrediction(outcome.message);
  else showPrediction(outcome);
  settle(card, number);
  if (isWhole || number !== newest) return;
  card.ariaBusy = true;
  intervalTimer = setTimeout(() => askPrediction(number, true), INTERVAL_AFTER_MS);
});

function hidePrediction(number) {
  $("#prediction").hidden = true;
  settle($("#prediction"), number);
}

export function answer() {
  newest += 1;
  [$("#neighbours"), $("#prediction")].forEach(markIfBehind);
  if (!document.body.classList.contains("offline")) showError("");
  holdProblems();
  clearTimeout(intervalTimer);
  askNeighbours(newest);
}
