// Two columns against each other: a sample of the rows, the neighbours and the query.

import { axis } from "./axis.js";
import { $, option, shape } from "./dom.js";
import { fieldNamed } from "./search.js";
import { startFromId } from "./source.js";
import { changeFrom, state } from "./state.js";

const MARGIN = { left: 68, right: 30, top: 10, bottom: 24 };
const PIXELS_A_TICK = 110;

const plot = $("#plot");
const [background, marks] = plot.children;
let latest = null;
let size = null;
let backgroundKey = "";

const plottable = () => state.index.columns.filter((column) => column.sample);

export function listAxes() {
  latest = null;
  for (const name of ["x", "y"]) {
    $(`#${name}`).replaceChildren(...plottable().map((column) => option(column.name)));
    $(`#${name}`).oninput = ({ target }) =>
      changeFrom(target, (search) => (search[name] = target.value));
  }
}

// Unless the user chose them: columns in use that vary, numbers first, and then the target
function axesOf(search) {
  const named = (name) => plottable().find((column) => column.name === name);
  const inUse = search.fields
    .flatMap(({ values }) => Object.keys(values).map(named))
    .filter((column) => column?.sample.some((value) => value !== column.sample[0]))
    .sort((a, b) => (a.type === "text") - (b.type === "text"));
  const usual = [...inUse, named(state.index.target), ...plottable()].filter(Boolean);
  const x = named(search.x) ?? usual[0];
  return [x, named(search.y) ?? usual.find((column) => column !== x) ?? x];
}

export function showScatter(reply, search) {
  $("#map").hidden = !reply.results || !plottable().length;
  latest = $("#map").hidden ? null : { ...reply, columns: axesOf(search) };
  if (!latest) return;
  [$("#x").value, $("#y").value] = latest.columns.map((column) => column.name);
  draw();
}

new ResizeObserver(([{ contentRect }]) => {
  size = contentRect;
  draw();
}).observe(plot);

function draw() {
  if (!latest || !size?.width) return;
  const { results, query, columns } = latest;
  const axisOf = (column, pixels, nTicks) => {
    const field = fieldNamed(state.index, column.name);
    const extra = [...results, query].map((record) => record[column.name]);
    return axis(column, field?.kind === "ordinal" ? field.levels : [], extra, pixels, nTicks);
  };
  const [across, up] = columns;
  const x = axisOf(across, [MARGIN.left, size.width - MARGIN.right], size.width / PIXELS_A_TICK);
  const y = axisOf(up, [size.height - MARGIN.bottom, MARGIN.top], 5);
  plot.classList.toggle("blank", !x || !y);
  if (!x || !y) return;

  const placed = (records, mark) =>
    records.flatMap((record, place) => {
      const [cx, cy] = [x.at(record[across.name], place), y.at(record[up.name], 7 * place)];
      return Number.isFinite(cx + cy) ? [mark(cx, cy, record)] : [];
    });
  const key = JSON.stringify([state.index.version, across.name, up.name, x.ticks, y.ticks]);
  if (key !== backgroundKey) {
    const sample = across.sample.map((value, row) => ({
      [across.name]: value,
      [up.name]: up.sample[row],
    }));
    const d = placed(sample, (cx, cy) => `M${cx} ${cy}h0`).join("");
    background.replaceChildren(...grid(x, y), shape("path", { class: "other", d }));
    backgroundKey = key;
  }
  marks.replaceChildren(...placed(results, neighbourMark), ...placed([query], queryMark));
}

const grid = (x, y) => [
  ...x.ticks.flatMap(([at, label]) => [
    shape("line", { x1: at, x2: at, y1: MARGIN.top, y2: size.height - MARGIN.bottom }),
    shape("text", { x: at, y: size.height - 6, "text-anchor": "middle" }, label),
  ]),
  ...y.ticks.flatMap(([at, label]) => [
    shape("line", { x1: MARGIN.left, x2: size.width - MARGIN.right, y1: at, y2: at }),
    shape("text", { x: MARGIN.left - 6, y: at + 4, "text-anchor": "end" }, label),
  ]),
];

function neighbourMark(cx, cy, record) {
  const id = record[state.index.id];
  const title = shape("title", {}, `${record._rank}. Search from record ${id}`);
  const mark = shape("circle", { class: "neighbour", cx, cy, r: 5 }, title);
  return Object.assign(mark, { onclick: () => startFromId(id) });
}

const queryMark = (cx, cy) =>
  shape("path", { class: "query", d: `M${cx} ${cy - 8}l8 8l-8 8l-8-8z` });
