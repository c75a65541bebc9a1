// A column's values as places along one side of the plot.

import { rounded } from "./format.js";

const DAY = 86400000;
const LABEL_CHARACTERS = 9;

const key = (value) => String(value).trim().toLowerCase();

// Every level that will be drawn gets a place, however many the column has.
function levelScale(values, order) {
  const seen = values.filter((value) => value !== null && value !== undefined).map(String);
  const labels = new Map([...order, ...seen.sort()].map((level) => [key(level), level]));
  const ranks = new Map([...labels.keys()].map((level, rank) => [level, rank]));
  const names = [...labels.values()];
  return {
    read: (value) => ranks.get(key(value)) ?? NaN,
    label: (rank) => names[rank].slice(0, LABEL_CHARACTERS),
    leastStep: 1,
    // Rows of one level are spread a little, always the same way, so that none is hidden.
    jitter: (place) => (((place * 0.618 + 0.5) % 1) - 0.5) * 0.5,
    padding: 0.5,
  };
}

const DATES = {
  read: (value) => (/^\d{4}-[^.]*(\.\d.*)?$/.test(value) ? utcDays(value) : NaN),
  label: (days) => new Date(days * DAY).toISOString().slice(0, 10),
  leastStep: 1,
};

function utcDays(text) {
  const hasBareTime = /:\d\d(\.\d+)?$/.test(text) && !/[+-]\d\d:\d\d$/.test(text);
  return Date.parse(text.replace(" ", "T") + (hasBareTime ? "Z" : "")) / DAY;
}

const NUMBERS = {
  read: (value) => Number(value ?? NaN),
  label: (number) => rounded(number, 7).replace(/^(-?\d),(\d{3})\b(?!,)/, "$1$2"),
  leastStep: 0,
};

// `extra` are values to draw beside the column's sample. Null if there is nothing to draw.
export function axis(column, order, extra, [start, end], nTicks) {
  const cells = [...column.sample, ...extra];
  const scale = { number: NUMBERS, date: DATES }[column.type] ?? levelScale(cells, order);
  const values = cells.map(scale.read).filter(Number.isFinite);
  if (!values.length) return null;
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const padding = scale.padding ?? ((most - least) * 0.04 || Math.max(1, Math.abs(most) / 100));
  const [low, high] = [least - padding, most + padding];
  const pixel = (value) => start + ((value - low) / (high - low)) * (end - start);

  const rough = (high - low) / nTicks;
  const decade = 10 ** Math.floor(Math.log10(rough));
  const round = [1, 2, 5, 10].find((factor) => factor * decade >= 0.8 * rough) * decade;
  const step = Math.max(round, scale.leastStep);
  const first = Math.ceil(low / step);
  const ticks = Array.from(
    { length: Math.floor(high / step) - first + 1 },
    (_, count) => (first + count) * step + 0,
  );
  return {
    at: (value, place) => pixel(scale.read(value) + (scale.jitter?.(place) ?? 0)),
    ticks: ticks.map((value) => [pixel(value), scale.label(value)]),
  };
}
