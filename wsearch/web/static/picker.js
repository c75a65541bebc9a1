// A box to type in, and the matches for it as buttons. Enter takes the first.

import { newestOnly } from "./api.js";
import { button, element } from "./dom.js";

// `find` gives matches as {name, detail, take}. Returns a function that lists them afresh.
export function picker(root, find) {
  const [box, list] = [root.querySelector("input"), root.querySelector(".matches")];
  let listed = null;
  let takesFirst = false;

  const refresh = newestOnly(async () => {
    const text = box.value;
    const matches = await find(text);
    listed = text;
    list.replaceChildren(...matches.map(entry));
    if (text && !matches.length) list.append(element("p", { className: "hint" }, "No match."));
    takeFirstIfDue();
  });

  function entry({ name, detail, take }) {
    const onclick = () => {
      box.value = "";
      document.activeElement.blur();
      take();
    };
    // The list shows while the box has the focus, and some browsers give none to a button.
    const onmousedown = (event) => event.preventDefault();
    return button({ onclick, onmousedown }, name, " ", element("small", {}, detail));
  }

  function takeFirstIfDue() {
    if (!takesFirst || listed !== box.value) return;
    takesFirst = false;
    list.querySelector("button")?.click();
  }

  box.oninput = box.onfocus = () => refresh();
  box.onkeydown = ({ key }) => {
    takesFirst = key === "Enter";
    takeFirstIfDue();
  };
  root.onkeydown = (event) => {
    const stops = [box, ...list.querySelectorAll("button")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") event.target.blur();
    if (!step) return;
    event.preventDefault();
    stops[stops.indexOf(event.target) + step]?.focus();
  };
  return refresh;
}
