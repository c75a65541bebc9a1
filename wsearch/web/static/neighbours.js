// The table of neighbours. Its cells are kept and rewritten, as a drag redraws it many times.

import { $, button, element, emsOf, say } from "./dom.js";
import { cellText, percent, plainText } from "./format.js";
import { fieldNamed } from "./search.js";
import { startFromId } from "./source.js";
import { state } from "./state.js";

const DISTANCE = { name: "_distance", label: "distance", type: "number" };
const [LEAST_EMS, MOST_EMS, RANK_EMS] = [2, 15, 3];

const table = $("#neighbours table");
let layout = null;

// The id and the target, then the columns in use in the order of the controls, then the rest
function arrange(search) {
  const { id, target, columns, version } = state.index;
  const key = JSON.stringify([version, search.fields.map(({ name }) => name)]);
  if (layout?.key === key) return;
  const owners = new Map(
    search.fields.flatMap(({ name }) =>
      fieldNamed(state.index, name).columns.map((each) => [each, name]),
    ),
  );
  const pinned = target ? [id, target] : [id];
  const byName = new Map([...columns, DISTANCE].map((column) => [column.name, column]));
  const names = new Set([...pinned, DISTANCE.name, ...owners.keys(), ...byName.keys()]);
  const shown = [...names].map((name) => ({
    column: byName.get(name),
    share: owners.has(name) ? `_share_${owners.get(name)}` : null,
    className: [
      byName.get(name).type === "number" ? "number" : "",
      pinned.includes(name) ? "pinned" : owners.has(name) || name === DISTANCE.name ? "" : "unused",
    ].join(" "),
    width: 0,
  }));
  const headings = shown.map(({ column, className }) => {
    const label = column.label ?? column.name;
    return element("th", { scope: "col", className, title: label }, label);
  });
  table.tHead.replaceChildren(element("tr", {}, ...headings));
  table.tBodies[0].replaceChildren(newRow(shown, "query"));
  layout = { key, shown, headings };
  headings.forEach((heading, place) => widen(place, emsOf(heading.textContent, 600)));
}

function newRow(shown, className) {
  const cells = shown.map(({ className }) => element("td", { className }, element("span")));
  if (className === "neighbour") cells[0].prepend(button({ title: "Search from this record" }));
  return element("tr", { className }, ...cells);
}

function fill(row, record, style) {
  layout.shown.forEach(({ column, share }, place) => {
    const [cell, value] = [row.cells[place], record[column.name]];
    const text = column === DISTANCE ? (value?.toFixed(3) ?? "") : cellText(column, value, style);
    cell.value = value;
    if (share) showShare(cell, record[share]);
    if (text === cell.lastChild.textContent) return;
    cell.lastChild.textContent = text;
    widen(place, emsOf(text) + (place === 0 ? RANK_EMS : 0));
  });
}

function showShare(cell, share) {
  cell.share = share;
  cell.classList.toggle("barred", share !== undefined);
  if (share !== undefined) cell.style.setProperty("--share", percent(share));
}

// A column only ever grows, so that it does not jitter as its cells change.
function widen(place, ems) {
  const width = Math.min(Math.max(ems, LEAST_EMS), MOST_EMS);
  if (width <= layout.shown[place].width) return;
  layout.shown[place].width = width;
  layout.headings[place].style.setProperty("--width", `${width}em`);
  if (place === 0) table.style.setProperty("--id-width", `${width}em`);
}

export function showNeighbours({ results, query, source, notices }, search) {
  $("#neighbours").hidden = !results;
  $("#welcome").hidden = Boolean(results);
  if (!results) return;
  arrange(search);
  const { rows } = table.tBodies[0];
  while (rows.length > results.length + 1) rows[rows.length - 1].remove();
  while (rows.length < results.length + 1) table.tBodies[0].append(newRow(layout.shown, "neighbour"));
  const { id } = state.index;
  fill(rows[0], { [id]: "query", ...query }, source && !source.is_edited ? "usual" : "exact");
  results.forEach((record, place) => {
    const row = rows[place + 1];
    fill(row, record, "usual");
    Object.assign(row.querySelector("button"), {
      textContent: record._rank,
      ariaLabel: `Search from record ${record[id]}`,
      onclick: () => startFromId(record[id]),
    });
  });
  const count = results.length;
  say($("#neighbours h2"), count === 1 ? "The nearest record" : `The ${count} nearest records`);
  say($("#neighbours .notice"), notices.join(" "));
}

// Only the cell under the pointer needs its whole value.
table.onmouseover = ({ target }) => {
  const cell = target.closest("td");
  if (!cell) return;
  const share = cell.share === undefined ? "" : ` (${percent(cell.share)} of the squared distance)`;
  cell.title = plainText(cell.value ?? "") + share;
};
