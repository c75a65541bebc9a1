// Wires the page together: a change updates the state, and the state asks the server.

import { call, newestOnly, send } from "./api.js";
import { showFeatures, showMatching } from "./controls.js";
import { $, element, option, rounded } from "./dom.js";
import { showNeighbours, showPrediction } from "./results.js";
import { showScatter } from "./scatter.js";
import { asCommand, asPython } from "./snippets.js";
import { adopt, filledValues, firstState, remember, searchBody, shared } from "./state.js";

const PREDICT_AFTER_MS = 150; // New weights need a new calibration, so wait for a pause in the drag.

function showError(error) {
  $("#error").textContent = error?.message ?? "";
  $("#error").hidden = !error;
  $(".results").classList.toggle("stale", Boolean(error));
}

function start(info, sample) {
  const state = firstState(info);
  const hasInterval = info.columns.some((line) => line.role === "target" && line.kind === "number");
  let neighbours = [];
  let pause;

  const draw = () => showScatter(sample, neighbours, state, info, choose);
  const search = newestOnly(
    "query",
    (reply, sent) => {
      showError(null);
      neighbours = reply.results;
      showNeighbours(reply, sent, state, info, choose);
      draw();
    },
    showError,
  );
  const predict = newestOnly("predict", showPrediction, () => ($("#prediction").hidden = true));

  function changed() {
    remember(state, info);
    $("#copied").hidden = true;
    search({ ...searchBody(state, info), explain: true });
    clearTimeout(pause);
    const body = {
      queries: filledValues(state),
      ...shared(state, info),
      ...(hasInterval && { interval: 0.9 }),
    };
    if (state.like !== null) body.where.push(`${info.id}!="${state.like}"`); // No record predicts itself.
    if (info.target) pause = setTimeout(() => predict(body), PREDICT_AFTER_MS);
  }

  function refill() {
    showFeatures(state, info, changed);
    changed();
  }

  function choose(record) {
    adopt(state, info, record);
    refill();
  }

  function useWeights(weights, message) {
    state.weights = { ...weights };
    $("#status").textContent = message;
    refill();
  }

  async function learn() {
    $("#learn").disabled = true;
    $("#status").textContent = "Learning which features predict best…";
    try {
      const found = await call("tune", {});
      const errors = `${found.metric} on held-out rows: ${rounded(found.before)} before, ${rounded(found.after)} after.`;
      useWeights(
        found.weights,
        `${errors} ${found.improved ? "The index itself is unchanged." : "That is no clear gain, so these are the index's own weights."}`,
      );
    } catch (error) {
      $("#status").textContent = error.message;
    }
    $("#learn").disabled = false;
  }

  async function copy(write) {
    const text = write(searchBody(state, info), info.origin);
    Object.assign($("#copied"), { textContent: text, hidden: false });
    const copied = await navigator.clipboard?.writeText(text).then(
      () => true,
      () => false,
    );
    $("#status").textContent = copied ? "Copied:" : "Select and copy:";
  }

  async function download() {
    const file = await (await send("query?format=csv", searchBody(state, info))).blob();
    element("a", { href: URL.createObjectURL(file), download: "neighbours.csv" }).click();
  }

  const columns = [...new Set(info.features.flatMap((feature) => feature.columns))];
  $("#source").textContent =
    `${info.origin.path} · ${info.n_rows.toLocaleString("en")} rows · ${info.features.length} features`;
  $("#same").append(option("", "no column"), ...columns.map((column) => option(column)));
  for (const name of ["x", "y"]) $(`#${name}`).append(...columns.map((column) => option(column)));
  $("#where").placeholder = `${state.x}!=${info.example[state.x] ?? ""}`;
  for (const name of ["where", "same", "k", "x", "y"]) {
    const field = $(`#${name}`);
    field.value = state[name];
    field.oninput = () => {
      state[name] = name === "k" ? Number(field.value) : field.value;
      changed();
    };
  }
  Object.assign($("#find"), { hidden: info.features.length <= 12, oninput: showMatching });
  $("#prediction").hidden = !info.target;
  $("#prediction h2").textContent = `Predicted ${info.target}`;
  Object.assign($("#learn"), { hidden: !info.target, onclick: learn });
  $("#reset").onclick = () => useWeights(info.weights, "");
  $("#copy-command").onclick = () => copy(asCommand);
  $("#copy-python").onclick = () => copy(asPython);
  $("#download").onclick = () => download().catch(showError);
  $("#controls").onsubmit = (event) => event.preventDefault();
  $(".skip").onclick = (event) => {
    event.preventDefault(); // The fragment holds the state.
    $("#neighbours").focus();
  };
  addEventListener("resize", draw);
  addEventListener("hashchange", () => location.reload());
  refill();
}

Promise.all([call("info"), call("sample")])
  .then(([info, sample]) => start(info, sample.results))
  .catch(showError);
