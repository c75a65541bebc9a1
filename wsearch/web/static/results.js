// The table of neighbours, and the prediction.

import { $, element, rounded } from "./dom.js";

const MANY_FEATURES = 12;

export function showNeighbours({ results, notices }, sent, state, info, choose) {
  const shares = new Map(
    info.features.flatMap((feature) =>
      feature.columns.map((column) => [column, `_share_${feature.name}`]),
    ),
  );
  const columns = shownColumns(results, shares, info);
  const row = (className, cells) =>
    element("tr", { className }, ...cells.map((content) => element("td", {}, ...content)));
  const text = (value) => String(value ?? "");

  const asked = row("query", [
    ["query"],
    [],
    ...columns.map((column) => [
      text(column === info.id ? sent.like : shares.has(column) ? state.values[column] : ""),
    ]),
  ]);
  const rows = results.map((record) => {
    const rank = element(
      "button",
      { type: "button", ariaLabel: `Search from neighbour ${record._rank}` },
      record._rank,
    );
    const cells = columns.map((column) => [
      String(record[column] ?? "–"),
      ...(shares.has(column) ? [bar(record[shares.get(column)])] : []),
    ]);
    return Object.assign(row("neighbour", [[rank], [record._distance.toFixed(3)], ...cells]), {
      onclick: () => choose(record),
    });
  });
  const headings = ["rank", "distance", ...columns].map((name) =>
    element("th", { scope: "col" }, name),
  );

  const hadFocus = $("table").contains(document.activeElement);
  $("table").replaceChildren(
    element("thead", {}, element("tr", {}, ...headings)),
    element("tbody", {}, asked, ...rows),
  );
  if (hadFocus) $("table button")?.focus();
  $("#neighbours h2").textContent =
    results.length === 1 ? "The nearest record" : `The ${results.length} nearest records`;
  $("#neighbours .notice").textContent = notices.join(" ");
}

// The id and the target, then the features, then the rest. Of many features, the telling ones first.
function shownColumns(results, shares, info) {
  const total = (column) => results.reduce((sum, record) => sum + record[shares.get(column)], 0);
  const features = [...shares.keys()];
  if (features.length > MANY_FEATURES) features.sort((a, b) => total(b) - total(a));
  const stored = info.columns
    .map((line) => line.column)
    .filter((column) => Object.hasOwn(info.example, column));
  return [...new Set([info.id, ...(info.target ? [info.target] : []), ...features, ...stored])];
}

function bar(share) {
  const title = `${Math.round(100 * share)}% of the distance`;
  const node = element("span", { className: "bar", role: "img", title, ariaLabel: title });
  node.style.setProperty("--share", `${100 * share}%`);
  return node;
}

export function showPrediction({ results: [answer], notices }) {
  const value = answer._prediction;
  const chances = Object.entries(answer)
    .filter(([name]) => name.startsWith("_p_"))
    .sort((a, b) => b[1] - a[1]);
  let detail = "";
  if (value !== null && chances.length) {
    detail = chances
      .slice(0, 4)
      .map(([name, chance]) => `${name.slice(3)} ${Math.round(100 * chance)}%`)
      .join(" · ");
  } else if (value !== null && answer._lower !== null) {
    detail = `90% interval: ${rounded(answer._lower)} to ${rounded(answer._upper)}`;
  }
  $("#prediction").hidden = false;
  $("#prediction strong").textContent =
    value === null ? "none" : chances.length ? value : rounded(value);
  $("#prediction span").textContent = detail;
  $("#prediction .notice").textContent = notices.join(" ");
}
