// A weight as a slider.

import { element } from "./dom.js";

// The left end is 0. From there it runs from 0.01 to 100, with 1 in the middle.
const STEPS_A_DECADE = 20;
const MIDDLE = 2 * STEPS_A_DECADE + 1;
const DRAG_PIXELS = 8;

const weightAt = (step) =>
  step === 0 ? 0 : Number((10 ** ((step - MIDDLE) / STEPS_A_DECADE)).toPrecision(2));
const stepOf = (weight) =>
  weight === 0 ? 0 : Math.max(1, Math.round(MIDDLE + STEPS_A_DECADE * Math.log10(weight)));

export function showWeight(slider, text) {
  if (text.trim() && Number(text) >= 0) slider.value = stepOf(Number(text));
  slider.ariaValueText = text;
}

export function weightSlider(name, onWeight) {
  const slider = element("input", {
    type: "range",
    min: 0,
    max: 2 * MIDDLE - 1,
    ariaLabel: `Weight of ${name}`,
  });
  const report = () => onWeight((slider.ariaValueText = String(weightAt(slider.valueAsNumber))));

  // A finger moves the thumb as it lands. That counts only once it proves not to be scrolling.
  let touch = null;
  const accept = () => {
    const hasMoved = touch && touch.step !== slider.value;
    touch = null;
    if (hasMoved) report();
  };
  slider.onpointerdown = ({ pointerType, clientX, clientY }) => {
    touch = pointerType === "touch" ? { x: clientX, y: clientY, step: slider.value } : null;
  };
  slider.onpointermove = ({ clientX, clientY }) => {
    if (!touch) return;
    if (Math.abs(clientX - touch.x) > Math.max(DRAG_PIXELS, Math.abs(clientY - touch.y))) accept();
  };
  slider.onpointerup = accept;
  slider.addEventListener("touchend", () => {
    if (touch) slider.value = touch.step;
    touch = null;
  });
  slider.onpointercancel = () => touch && (slider.value = touch.step);
  slider.oninput = () => touch || report();
  return slider;
}
