// The prediction.

import { showComparables } from "./comparables.js";
import { $, say } from "./dom.js";
import { formatAcross, percent, rounded } from "./format.js";
import { state } from "./state.js";

const MOST_CHANCES = 4;

function show(value, detail, notice, comparables, format) {
  $("#explain").hidden = !format;
  showComparables(comparables, format);
  $("#prediction").hidden = false;
  say($("#prediction h2"), `Predicted ${state.index.target}`);
  say($("#prediction strong"), value);
  say($("#prediction .detail"), detail);
  say($("#prediction .notice"), notice);
}

export const showNoPrediction = (reason) => show("none", "", reason);

const chancesIn = (answer) =>
  Object.entries(answer)
    .filter(([name]) => name.startsWith("_p_"))
    .sort((a, b) => b[1] - a[1])
    .slice(0, MOST_CHANCES)
    .map(([name, chance]) => `${name.slice("_p_".length)} ${percent(chance)}`)
    .join(" · ");

export function showPrediction({ answer, comparables, notices }) {
  const { _prediction: value, _lower: lower, _upper: upper } = answer;
  const notice = notices.join(" ");
  if (value === null) return showNoPrediction(notice);
  if (!Number.isFinite(value) || lower === undefined)
    return show(String(value), chancesIn(answer), notice);
  const isBounded = lower !== null && upper !== null;
  const format = isBounded && upper > lower ? formatAcross(upper - lower) : (x) => rounded(x, 7);
  const interval = isBounded ? `90% interval: ${format(lower)} to ${format(upper)}` : "";
  show(format(value), interval, notice, comparables, format);
}
