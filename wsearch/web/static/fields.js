// The features in use, each with its value and its weight.

import { $, $$, choice, element, option, removeButton, textBox } from "./dom.js";
import { picker } from "./picker.js";
import { fieldNamed, isFeature, newField } from "./search.js";
import { showWeight, weightSlider } from "./slider.js";
import { change, changeFrom, state } from "./state.js";

const MOST_OPTIONS = 50;

// So that "year built" finds Year_Built and yearBuilt
const bare = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

const listUnused = picker($("#add"), (text) => {
  const words = text.split(/\s+/).map(bare);
  const inUse = new Set(state.search.fields.map((field) => field.name));
  const isWhole = (field) => bare(field.name) === bare(text);
  return state.index.fields
    .filter((field) => !inUse.has(field.name) && (text || isFeature(field)))
    .filter((field) => words.every((word) => bare(field.name).includes(word)))
    .sort((a, b) => isWhole(b) - isWhole(a))
    .map((field) => ({ name: field.name, detail: kindOf(field), take: () => add(field) }));
});

const kindOf = (field) => (isFeature(field) ? field.kind : "for rules only");

function add(field) {
  change((search) => search.fields.push(newField(field, state.source?.texts, state.learned)));
  $$("#fields .value").at(-1).querySelector("input, select").focus();
}

export function showFields() {
  const { fields } = state.search;
  $("#fields").replaceChildren(...fields.map(fieldRow));
  $("#controls").classList.toggle("empty", !fields.length);
  listUnused();
}

function fieldRow(field, place) {
  const known = fieldNamed(state.index, field.name);
  const remove = () => change((search) => search.fields.splice(place, 1));
  const controls = known.columns.flatMap((column) => valueControl(field, known, column, place));
  return element(
    "div",
    { className: known.columns.length > 1 ? "row field wide" : "row field" },
    element("span", { className: "name" }, field.name, " ", element("small", {}, kindOf(known))),
    element("span", { className: "value" }, ...controls),
    removeButton(field.name, remove),
    ...(isFeature(field) ? weightControls(field) : []),
  );
}

function weightControls(field) {
  const slider = weightSlider(field.name, (text) => {
    box.value = text;
    changeFrom(slider, () => (field.weight = text));
  });
  const box = textBox({
    className: "weight",
    value: field.weight,
    inputMode: "decimal",
    ariaLabel: `Exact weight of ${field.name}`,
    dataset: { control: `weight:${field.name}` },
    oninput() {
      showWeight(slider, box.value);
      changeFrom(box, () => (field.weight = box.value));
    },
  });
  showWeight(slider, field.weight);
  return [slider, box];
}

function valueControl(field, { kind, columns, levels }, column, place) {
  const value = field.values[column];
  const properties = {
    value,
    ariaLabel: column,
    oninput: ({ target }) => changeFrom(target, () => (field.values[column] = target.value)),
  };
  const { example } = state.index.columns.find(({ name }) => name === column);
  const hint = kind === "number" ? `${example} or ..${example}` : `e.g. ${example}`;
  const control =
    kind === "category" && levels.length <= MOST_OPTIONS
      ? choice(levelOptions(levels, value), properties)
      : textBox({ ...properties, placeholder: hint });
  control.dataset.control = `value:${field.name}`;
  if (columns.length > 1) return [element("label", {}, column, control)];
  if (control.type !== "text" || !levels.length) return [control];
  control.setAttribute("list", `levels-${place}`);
  const options = levels.map((level) => option(level));
  return [control, element("datalist", { id: `levels-${place}` }, ...options)];
}

// The value stands in for the level that it spells differently, or is added if there is none.
function levelOptions(levels, value) {
  const isValue = (level) => level.trim().toLowerCase() === value.trim().toLowerCase();
  const all = new Set([...levels.map((level) => (isValue(level) ? value : level)), value]);
  return [option("", "any"), ...[...all].filter(Boolean).map((level) => option(level))];
}
