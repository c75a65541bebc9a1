// Numbers and cells as text.

const MOST_DECIMALS = 12;
const SPREAD_DIGITS = 3;

export const rounded = (number, digits = 4) =>
  number.toLocaleString(
    "en",
    Math.abs(number) >= 10 ** digits
      ? { maximumFractionDigits: 0 }
      : { maximumSignificantDigits: digits },
  );

export const percent = (share) => `${Math.round(100 * share)}%`;

export const counted = (count, noun) => `${rounded(count)} ${noun}${count === 1 ? "" : "s"}`;

// As many decimals as give three digits of `spread`, so that values that far apart look different
const decimalsFor = (spread) => Math.max(0, SPREAD_DIGITS - 1 - Math.floor(Math.log10(spread)));

function numberFormat(fewest, most, useGrouping) {
  if (most > MOST_DECIMALS) return String;
  const options = { minimumFractionDigits: fewest, maximumFractionDigits: most, useGrouping };
  const { format } = new Intl.NumberFormat("en", options);
  return (number) => (Math.abs(number) < 1e15 ? format(number) : String(number));
}

export const formatAcross = (spread) =>
  numberFormat(decimalsFor(spread), decimalsFor(spread), true);

// One format for a whole column, from its sample. Years and other short numbers are not grouped.
function sampleFormats(sample) {
  const values = sample.filter(Number.isFinite).sort((a, b) => a - b);
  const at = (share) => values[Math.round(share * (values.length - 1))] ?? 0;
  const most = decimalsFor(at(0.75) - at(0.25) || at(1) - at(0) || Math.abs(at(0)) || 1) + 2;
  const isExactWith = (decimals) => values.every((value) => +value.toFixed(decimals) === value);
  let needed = 0;
  while (needed <= Math.min(most, MOST_DECIMALS) && !isExactWith(needed)) needed += 1;
  const isRounded = needed > most;
  const fewest = isRounded ? most - 1 : needed;
  const isGrouped = Math.max(-at(0), at(1)) >= 10000;
  return {
    usual: numberFormat(fewest, isRounded ? fewest : most, isGrouped),
    exact: numberFormat(fewest, Math.max(fewest, MOST_DECIMALS), isGrouped),
  };
}

export function plainText(value) {
  if (!Array.isArray(value))
    return typeof value === "object" ? JSON.stringify(value) : String(value);
  const shown = value.slice(0, 20);
  const items = shown.map((item) => (Number.isFinite(item) ? rounded(item, 3) : plainText(item)));
  return [...items, ...(value.length > shown.length ? ["…"] : [])].join(", ");
}

const formats = new WeakMap();

// What the user typed is shown `exact`, and stored cells in their `usual` format.
export function cellText(column, value, style = "usual") {
  if (value === null || value === undefined) return "";
  if (column.type !== "number" || !column.sample || !Number.isFinite(value))
    return plainText(value);
  if (!formats.has(column)) formats.set(column, sampleFormats(column.sample));
  return formats.get(column)[style](value);
}
