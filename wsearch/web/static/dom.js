// Making elements. Text goes in only as text nodes, so a cell can never become markup.

export const $ = (selector) => document.querySelector(selector);
export const $$ = (selector) => [...document.querySelectorAll(selector)];

export function element(tag, { dataset, ...properties } = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  Object.assign(node.dataset, dataset);
  node.append(...children);
  return node;
}

export function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const option = (value, text = value) => element("option", { value }, text);

export const button = (properties, ...children) =>
  element("button", { type: "button", ...properties }, ...children);

export const removeButton = (what, onclick) =>
  button({ className: "remove", ariaLabel: `Remove ${what}`, title: "Remove", onclick }, "×");

// Not of the type "number", which reads what is typed in its own way and changes under the wheel.
export const textBox = (properties) =>
  element("input", { type: "text", spellcheck: false, autocapitalize: "off", ...properties });

export function choice(options, properties) {
  return Object.assign(element("select", {}, ...options), properties);
}

// Leaves the node alone if it says this already, so that a selection survives.
export function say(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

const ruler = element("canvas").getContext("2d");

// The width of text, without laying out the page. In a table every digit is as wide as a 0.
export function emsOf(text, fontWeight = 400) {
  ruler.font = `${fontWeight} 13px system-ui, sans-serif`;
  return (1.04 * ruler.measureText(text.slice(0, 60).replace(/\d/g, "0")).width) / 13 + 0.1;
}
