// Making elements. Text goes in only as text nodes, so a cell can never become markup.

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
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

export const rounded = (number, digits = 4) =>
  number.toLocaleString(
    "en",
    Math.abs(number) >= 10 ** digits
      ? { maximumFractionDigits: 0 }
      : { maximumSignificantDigits: digits },
  );
