// Two features against each other: a sample of the rows, the neighbours and the query.

import { $, rounded, shape } from "./dom.js";

const MARGIN = { left: 64, right: 24, top: 10, bottom: 24 };
const DAY = 86400000;

export function showScatter(sample, neighbours, state, info, choose) {
  const svg = $("#map svg");
  const { width, height } = svg.getBoundingClientRect();
  const records = [...sample, ...neighbours, state.values];
  const x = axis(state.x, info, records, MARGIN.left, width - MARGIN.right, width / 110);
  const y = axis(state.y, info, records, height - MARGIN.bottom, MARGIN.top, 5);
  if (!x || !y) return svg.replaceChildren();

  const marks = (rows, draw) =>
    rows.flatMap((record, place) => {
      const [cx, cy] = [x.at(record, place), y.at(record, 7 * place)];
      return Number.isFinite(cx + cy) ? [draw(cx, cy, record)] : [];
    });
  svg.replaceChildren(
    ...x.ticks.flatMap(([at, label]) => [
      shape("line", { x1: at, x2: at, y1: MARGIN.top, y2: height - MARGIN.bottom }),
      shape("text", { x: at, y: height - 6, "text-anchor": "middle" }, label),
    ]),
    ...y.ticks.flatMap(([at, label]) => [
      shape("line", { x1: MARGIN.left, x2: width - MARGIN.right, y1: at, y2: at }),
      shape("text", { x: MARGIN.left - 6, y: at + 4, "text-anchor": "end" }, label),
    ]),
    shape("path", {
      class: "other",
      d: marks(sample, (cx, cy) => `M${cx - 2} ${cy}a2 2 0 1 0 0-.01`).join(""),
    }),
    ...marks(neighbours, (cx, cy, record) => {
      const title = shape("title", {}, `${record._rank}. ${info.id} ${record[info.id]}`);
      return Object.assign(shape("circle", { class: "neighbour", cx, cy, r: 5 }, title), {
        onclick: () => choose(record),
      });
    }),
    ...marks([state.values], (cx, cy) =>
      shape("path", { class: "query", d: `M${cx} ${cy - 8}l8 8l-8 8l-8-8z` }),
    ),
  );
}

// A column's values as pixels from `start` to `end`, and about `nTicks` labelled places.
function axis(column, info, records, start, end, nTicks) {
  const feature = info.features.find((each) => each.columns.includes(column));
  if (!feature) return null;
  const key = (value) => String(value).trim().toLowerCase();
  const ranks = new Map(feature.levels.map((level, rank) => [key(level), rank]));
  const isDate = feature.kind === "date";
  const read = (value) => {
    if (value === null || value === "") return NaN;
    return ranks.size
      ? (ranks.get(key(value)) ?? NaN)
      : isDate
        ? Date.parse(value) / DAY
        : Number(value);
  };
  const values = records.map((record) => read(record[column])).filter(Number.isFinite);
  if (!values.length) return null;
  const padding = ranks.size ? 0.5 : (Math.max(...values) - Math.min(...values)) * 0.04 || 1;
  const [low, high] = [Math.min(...values) - padding, Math.max(...values) + padding];
  const pixel = (value) => start + ((value - low) / (high - low)) * (end - start);

  const rough = (high - low) / nTicks;
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(
    [1, 2, 5, 10].find((factor) => factor * decade >= 0.8 * rough) * decade,
    ranks.size || isDate ? 1 : 0,
  );
  const label = (value) => {
    if (ranks.size) return feature.levels[value].slice(0, 9);
    return isDate
      ? new Date(value * DAY).toISOString().slice(0, 10)
      : rounded(value, 6).replace(/^([12]),(\d{3})$/, "$1$2");
  };
  const first = Math.ceil(low / step);
  const ticks = Array.from(
    { length: Math.floor(high / step) - first + 1 },
    (_, count) => (first + count) * step + 0,
  );
  // Rows of one level are spread a little, always the same way, so that they do not hide each other.
  const jitter = (place) => (ranks.size ? (((place * 0.618 + 0.5) % 1) - 0.5) * 0.5 : 0);
  return {
    at: (record, place) => pixel(read(record[column]) + jitter(place)),
    ticks: ticks.map((value) => [pixel(value), label(value)]),
  };
}
