// The neighbours behind the prediction, each adjusted for how it differs from the query.

import { $, element } from "./dom.js";
import { changeFrom, state } from "./state.js";

const toggle = $("#explain");

toggle.onclick = () => {
  changeFrom(toggle, (search) => (search.explained = !search.explained));
  showComparables(null);
};

// `format` is the prediction's own.
export function showComparables(comparables, format) {
  const { explained } = state.search;
  toggle.ariaExpanded = explained;
  $("#comparables").hidden = !(explained && comparables);
  if ($("#comparables").hidden) return;

  const { features, lines } = comparables;
  const signed = (amount) => (amount < 0 ? "−" : "+") + format(Math.abs(amount));
  const columns = [state.index.target, ...features, "other", "adjusted"]
    .map((name, place, all) => {
      const amounts = lines.map((line) => line.amounts[place]);
      const isAdjustment = place > 0 && place < all.length - 1;
      const isIdle = place > 0 && (!features.length || (isAdjustment && !amounts.some(Boolean)));
      return isIdle ? null : [name, ...amounts.map(isAdjustment ? signed : format)];
    })
    .filter(Boolean);
  columns.unshift([state.index.id, ...lines.map(({ label }) => label)]);
  columns.push(["influence", ...lines.map(({ influence }) => `${(100 * influence).toFixed(1)}%`)]);

  const rows = columns[0].map((_, row) => {
    const cells = columns.map((column, place) =>
      element(row ? "td" : "th", { className: place ? "number" : "pinned" }, column[row]),
    );
    return element("tr", {}, ...cells);
  });
  $("#comparables table").replaceChildren(...rows);
}
