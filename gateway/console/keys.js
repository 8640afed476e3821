import { dialog, h } from "./dom.js";

const click = (selector) => () => document.querySelector(selector)?.click();
const focus = (selector) => () => document.querySelector(selector)?.focus();

const writingFields = "main .composer:not([hidden]) textarea, main input[name=reason]";

function step(by) {
  const rows = [...document.querySelectorAll("a.row")];
  const at = rows.findIndex((row) => row.hasAttribute("aria-current"));
  const row = rows[Math.max(0, at + by)];
  row?.focus();
  row?.click();
}

// No key answers an approval: that takes a press of its button.
const shortcuts = {
  s: ["Sessions", click('.tabs a[href="#/sessions"]')],
  a: ["Approvals", click('.tabs a[href="#/approvals"]')],
  n: ["New session", () => document.querySelector('.tabs a[href="#/sessions"]') && (location.hash = "#/new")],
  j: ["Next in the list", () => step(1)],
  k: ["Previous in the list", () => step(-1)],
  "/": ["Find a session", focus("input[type=search]")],
  m: ["Write a message or a reason", focus(writingFields)],
  "?": ["These keys", showKeys],
};

export function showKeys() {
  const all = [...Object.entries(shortcuts), ["Enter", ["Send; with Shift, a new line"]], ["Esc", ["Leave a field"]]];
  dialog("Keyboard", h("dl.keys", null, all.map(([key, [label]]) => [h("dt", null, h("kbd", null, key)), h("dd", null, label)])));
}

// Someone who has clicked a row and then types means to write, so the keys are off until Escape or another click.
let writing = false;
addEventListener("click", (event) => event.detail > 0 && (writing = Boolean(event.target.closest("a.row, a.subagent"))), { capture: true });

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog")) return;
  const typing = event.target.matches("input, textarea, select");
  if (event.key === "Escape") {
    document.querySelector(".menu")?.removeAttribute("open");
    if (typing) event.target.blur();
    writing = false;
  } else if (writing && !typing && event.key.length === 1) {
    if (event.key !== " ") focus(writingFields)();
  } else if (!typing && Object.hasOwn(shortcuts, event.key) && document.querySelector(".tabs")) {
    event.preventDefault();
    shortcuts[event.key][1]();
  }
});
