// One row a feature: its value in the query, and its weight.

import { $, element, option } from "./dom.js";

// The slider's left end is 0. From there it runs from 0.01 to 100, with 1 in the middle.
const STEPS_A_DECADE = 20;
const MIDDLE = 2 * STEPS_A_DECADE + 1;
const MOST_OPTIONS = 50;
const weightAt = (step) =>
  step === 0 ? 0 : Number((10 ** ((step - MIDDLE) / STEPS_A_DECADE)).toPrecision(2));
const stepOf = (weight) =>
  weight === 0 ? 0 : Math.max(1, Math.round(MIDDLE + STEPS_A_DECADE * Math.log10(weight)));

export function showFeatures(state, info, changed) {
  $("#features").replaceChildren(
    ...info.features.map((feature, place) => featureRow(feature, place, state, changed)),
  );
  showMatching();
}

export function showMatching() {
  const wanted = $("#find").value.trim().toLowerCase();
  for (const row of $("#features").children)
    row.hidden = !row.dataset.name.toLowerCase().includes(wanted);
}

function featureRow(feature, place, state, changed) {
  const slider = element("input", {
    type: "range",
    min: 0,
    max: 2 * MIDDLE - 1,
    ariaLabel: `Weight of ${feature.name}`,
  });
  const box = element("input", {
    type: "number",
    min: 0,
    step: "any",
    className: "weight",
    ariaLabel: `Exact weight of ${feature.name}`,
  });
  const fields = feature.columns.flatMap((column) =>
    valueField(feature, column, `levels-${place}`, state, changed),
  );
  const name = element(
    "span",
    { className: "name" },
    feature.name,
    element("small", {}, feature.kind),
  );
  const row = element(
    "div",
    { className: "feature" },
    name,
    element("span", { className: "value" }, ...fields),
    slider,
    box,
  );
  row.dataset.name = feature.name;

  const set = (weight, source) => {
    state.weights[feature.name] = weight;
    if (source !== slider) slider.value = stepOf(weight);
    if (source !== box) box.value = weight;
    slider.ariaValueText = String(weight);
    row.classList.toggle("ignored", weight === 0);
    if (source) changed();
  };
  slider.oninput = () => set(weightAt(slider.valueAsNumber), slider);
  box.oninput = () => box.valueAsNumber >= 0 && set(box.valueAsNumber, box);
  set(state.weights[feature.name]);
  return row;
}

function valueField(feature, column, listId, state, changed) {
  let value = String(state.values[column] ?? "");
  let field, list;
  if (feature.levels.length > MOST_OPTIONS) {
    field = element("input", { type: "text" });
    field.setAttribute("list", listId);
    list = element("datalist", { id: listId }, ...feature.levels.map((level) => option(level)));
  } else if (feature.kind === "category" || feature.kind === "ordinal") {
    value =
      feature.levels.find((level) => level.trim().toLowerCase() === value.trim().toLowerCase()) ??
      value;
    const levels = [...new Set([...feature.levels, value])].filter(Boolean);
    field = element("select", {}, option("", "any"), ...levels.map((level) => option(level)));
  } else if (feature.kind === "date") {
    field = element(
      "input",
      value.length > 10 ? { type: "datetime-local", step: "any" } : { type: "date" },
    );
    value = value.slice(0, 19).replace(" ", "T");
  } else {
    field = element("input", { type: "number", step: "any" });
  }
  Object.assign(field, {
    value,
    ariaLabel: column,
    title: column,
    placeholder: feature.columns.length > 1 ? column : "any",
  });
  field.oninput = () => {
    state.values[column] =
      field.type === "number" && field.value !== "" ? field.valueAsNumber : field.value;
    state.like = null;
    changed();
  };
  return list ? [field, list] : [field];
}
