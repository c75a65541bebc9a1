// The table of neighbours. A drag redraws it many times a second, so its cells are kept and
// rewritten, and the columns that are scrolled out of view wait for a pause.

import { $, button, element, emsOf, say } from "./dom.js";
import { cellText, percent, plainText } from "./format.js";
import { fieldNamed } from "./search.js";
import { startFromId } from "./source.js";
import { state } from "./state.js";

const [LEAST_EMS, MOST_EMS, RANK_EMS] = [2, 15, 3];
const PAUSE_MS = 200;

const table = $("#neighbours table");
const [body] = table.tBodies;
let arrangement = "";
let columns = [];
let rows = []; // The query, and then the neighbours, each as {record, style}
let timer;

const watcher = new IntersectionObserver(
  (changes) => {
    for (const { target, isIntersecting } of changes.filter(({ target }) => target.isConnected))
      columns[target.cellIndex].isInView = isIntersecting;
    columns.filter((column) => column.isInView).forEach(fill);
  },
  { root: table.parentElement },
);

// The id and the target, then the columns in use in the order of the controls, then the rest
function arrange(search) {
  const { index } = state;
  const owners = new Map(
    search.fields.flatMap(({ name }) => fieldNamed(index, name).columns.map((own) => [own, name])),
  );
  const pinned = index.target ? [index.id, index.target] : [index.id];
  const distances = [
    { name: "_distance", label: fieldNamed(index, "distance") ? "_distance" : "distance" },
    ...search.fields
      .filter(({ name }) => fieldNamed(index, name).kind === "geo")
      .map(({ name }) => ({ name: `_km_${name}`, label: `${name} km` })),
  ].map((column) => ({ ...column, type: "number", isComputed: true }));
  const inUse = [...pinned, ...distances.map(({ name }) => name), ...owners.keys()];
  const byName = new Map([...index.columns, ...distances].map((stored) => [stored.name, stored]));
  columns = [...new Set([...inUse, ...byName.keys()])].map((name, place) => {
    const stored = byName.get(name);
    const label = stored.label ?? name;
    const className = Object.entries({
      number: stored.type === "number",
      pinned: pinned.includes(name),
      unused: !inUse.includes(name),
      barred: owners.has(name) && !pinned.includes(name),
    })
      .flatMap(([name, applies]) => (applies ? [name] : []))
      .join(" ");
    const heading = element("th", { scope: "col", className, title: label }, label);
    const share = owners.has(name) ? `_share_${owners.get(name)}` : null;
    return { stored, place, heading, share, width: 0, isInView: true, shows: null };
  });
  table.tHead.replaceChildren(element("tr", {}, ...columns.map(({ heading }) => heading)));
  body.replaceChildren(newRow("query"));
  watcher.disconnect();
  for (const column of columns) {
    widen(column, column.heading, emsOf(column.heading.textContent, 600));
    watcher.observe(column.heading);
  }
}

function newRow(className) {
  const cells = columns.map(({ heading }) =>
    element("td", { className: heading.className }, element("span")),
  );
  if (className === "neighbour") cells[0].prepend(button({ title: "Search from this record" }));
  return element("tr", { className }, ...cells);
}

function fill(column) {
  if (column.shows === rows) return;
  column.shows = rows;
  const { stored, place, share } = column;
  rows.forEach(({ record, style }, row) => {
    const [span, value] = [body.rows[row].cells[place].lastChild, record[stored.name]];
    const text = stored.isComputed ? distanceText(value) : cellText(stored, value, style);
    if (share) span.style.backgroundSize = `${percent(record[share] ?? 0)} 3px, 100% 3px`;
    if (text === span.textContent) return;
    span.textContent = text;
    widen(column, span.parentElement, emsOf(text) + (place === 0 ? RANK_EMS : 0));
  });
}

const distanceText = (distance) => distance?.[distance < 1e6 ? "toFixed" : "toPrecision"](3) ?? "";

// A column only ever grows, so that it does not jitter as its cells change.
function widen(column, cell, ems) {
  cell.classList.toggle("long", ems > MOST_EMS);
  const width = Math.min(Math.max(ems, LEAST_EMS), MOST_EMS);
  if (width <= column.width) return;
  column.width = width;
  column.heading.style.setProperty("--width", `${width}em`);
  if (column.place === 0) table.style.setProperty("--id-width", `${width}em`);
}

export function showNeighbours({ results, query, source, notices }, search) {
  $("#neighbours").hidden = !results;
  $("#welcome").hidden = Boolean(results);
  if (!results) return;
  const { id, version } = state.index;
  const wanted = JSON.stringify([version, search.fields.map(({ name }) => name)]);
  if (wanted !== arrangement) arrange(search);
  arrangement = wanted;

  rows = [
    { record: { [id]: "query", ...query }, style: source?.is_edited === false ? "usual" : "exact" },
    ...results.map((record) => ({ record, style: "usual" })),
  ];
  while (body.rows.length > rows.length) body.lastChild.remove();
  while (body.rows.length < rows.length) body.append(newRow("neighbour"));
  results.forEach((record, place) => {
    const rank = body.rows[place + 1].querySelector("button");
    say(rank, String(record._rank));
    rank.ariaLabel = `Search from record ${record[id]}`;
    rank.onclick = () => startFromId(record[id]);
  });
  columns.filter((column) => column.isInView).forEach(fill);
  clearTimeout(timer);
  timer = setTimeout(() => columns.forEach(fill), PAUSE_MS);

  const count = results.length;
  say($("#neighbours h2"), count === 1 ? "The nearest record" : `The ${count} nearest records`);
  say($("#neighbours .notice"), notices.join(" "));
}

// Only the cell under the pointer needs its whole value.
body.onmouseover = ({ target }) => {
  const cell = target.closest("td");
  if (!cell) return;
  const { record } = rows[cell.parentElement.sectionRowIndex];
  const { stored, share } = columns[cell.cellIndex];
  const part = record[share] ? ` (${percent(record[share])} of the squared distance)` : "";
  cell.title = plainText(record[stored.name] ?? "") + part;
};
