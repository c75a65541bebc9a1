// The rules that a neighbour must meet.

import { $, $$, choice, element, option, removeButton, textBox } from "./dom.js";
import { ruleColumns } from "./search.js";
import { change, changeFrom, state } from "./state.js";

// What each type is called, whether it takes a column, and an example of its text if it takes any
const TYPES = new Map([
  ["where", { label: "Where", example: () => exampleCondition() }],
  ["within", { label: "Within", hasColumn: true, example: () => "2, 20%, 365d, 2km" }],
  ["same", { label: "Same", hasColumn: true }],
  ["distinct", { label: "Distinct", hasColumn: true }],
]);

function exampleCondition() {
  const { columns } = state.index;
  const { name, example } = columns.find(({ type }) => type === "number") ?? columns[0];
  return `${name}>=${example}, or ${name}<query.${name}`;
}

$("#add-rule").append(...[...TYPES].map(([type, { label }]) => option(type, label)));
$("#add-rule").onchange = ({ target }) => {
  change((search) => search.rules.push({ type: target.value, column: "", text: "" }));
  target.value = "";
  $$("#rules .row").at(-1).querySelector("select, input").focus();
};

export function showRules() {
  $("#rules").replaceChildren(...state.search.rules.map(ruleRow));
}

function ruleRow(rule, place) {
  const { label, hasColumn, example } = TYPES.get(rule.type) ?? { label: rule.type };
  const bound = (key, ariaLabel) => ({
    value: rule[key],
    ariaLabel,
    oninput: ({ target }) => changeFrom(target, () => (rule[key] = target.value)),
  });
  const controls = [];
  if (hasColumn) {
    const options = ruleColumns(state.index, rule.type).map((name) => option(name));
    controls.push(choice([option("", "column…"), ...options], bound("column", `${label} column`)));
  }
  if (example) controls.push(textBox({ ...bound("text", label), placeholder: example() }));
  controls.at(-1)?.setAttribute("data-control", `rule:${place}`);
  return element(
    "div",
    { className: "row rule" },
    element("span", { className: "name" }, label),
    element("span", { className: "value" }, ...controls),
    removeButton(`rule ${place + 1}`, () => change((search) => search.rules.splice(place, 1))),
  );
}
