// The prediction.

import { showComparables } from "./comparables.js";
import { $, say } from "./dom.js";
import { formatAcross, percent, rounded } from "./format.js";
import { state } from "./state.js";

const MOST_CHANCES = 4;

// The last interval sets the number of digits, also for a value whose own is yet to come.
const formats = new WeakMap();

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
  if (!state.index.has_interval) return show(String(value), chancesIn(answer), notice);
  if (upper > lower && lower !== null && upper !== null)
    formats.set(state.index, formatAcross(upper - lower));
  const format = formats.get(state.index) ?? ((number) => rounded(number, 6));
  const ends = lower === undefined ? "…" : lower === null ? "unbounded" : null;
  const interval = `90% interval: ${ends ?? `${format(lower)} to ${format(upper)}`}`;
  show(format(value), interval, notice, comparables, format);
}
