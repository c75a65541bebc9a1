// The reason why a search was refused, beside the control that it is about.

import { $, $$, element, say } from "./dom.js";

const TYPING_PAUSE_MS = 500; // Half-typed text is often wrong, and nobody needs to be told.

let timer;

export const holdProblems = () => clearTimeout(timer);

export function clearProblems() {
  holdProblems();
  $$(".problem").forEach((node) => node.remove());
  for (const control of $$("[aria-invalid]")) {
    control.removeAttribute("aria-invalid");
    control.removeAttribute("aria-describedby");
  }
  say($("#refused"), "");
}

export function showProblems({ message, problems }) {
  timer = setTimeout(() => {
    clearProblems();
    Object.entries(problems).forEach(([name, reason], place) => mark(name, reason, place));
    const lead = $(".problem") ? "Correct the marked field." : message;
    say($("#refused"), `${lead} These results are not for the search as it stands.`);
    for (const button of $$(".share")) button.disabled = true;
  }, TYPING_PAUSE_MS);
}

function mark(name, reason, place) {
  const note = element(
    "p",
    { className: "problem", id: `problem-${place}`, role: "alert" },
    reason,
  );
  for (const control of $$("[data-control]").filter((each) => each.dataset.control === name)) {
    control.ariaInvalid = true;
    control.setAttribute("aria-describedby", note.id);
    control.closest(".row").append(note);
    if (control === document.activeElement) note.scrollIntoView({ block: "nearest" });
  }
}
