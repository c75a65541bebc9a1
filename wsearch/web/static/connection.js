// Following the server: a changed index, a stop and a restart.

import { call, newestOnly } from "./api.js";
import { $, say } from "./dom.js";
import { correct, state, useIndex } from "./state.js";

const CHECK_EVERY_MS = 1000;

let wasLost = false;

export function showError(message) {
  say($("#error"), message);
}

function lose(error) {
  wasLost = true;
  document.body.classList.add("offline");
  showError(error.message);
}

export const checkServer = newestOnly(async () => {
  try {
    const version = await call("version");
    const index = version === state.index?.version ? null : await call("overview");
    if (wasLost) showError("");
    document.body.classList.remove("offline");
    if (index) useIndex(index);
    else if (wasLost) correct(() => {});
    wasLost = false;
  } catch (error) {
    lose(error);
  }
});

// For a request that failed
export function recover(error) {
  if (error.status === 409) checkServer();
  else if ([undefined, 401].includes(error.status)) lose(error);
  else showError(error.message);
}

export function followServer() {
  checkServer();
  setInterval(() => document.hidden || checkServer(), CHECK_EVERY_MS);
}
