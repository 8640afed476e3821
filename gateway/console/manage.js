// The section for what belongs to no one session.
import { place } from "./api.js";
import { backLink, h, redraw, state } from "./dom.js";
import { effectsPage } from "./effects.js";
import { memoryPage } from "./memory.js";
import { schedulesPage } from "./schedules.js";
import { usagePage } from "./usage.js";

const pages = new Map([
  ["schedules", { title: "Schedules", about: "What runs by itself, and how it went", draw: schedulesPage }],
  ["memory", { title: "Memory", about: "What agents remember between sessions", draw: memoryPage }],
  ["usage", { title: "Usage", about: "Tokens, and what they cost", draw: usagePage }],
  ["effects", { title: "Effects", about: "What tools did, and who allowed it", draw: effectsPage, role: "operator" }],
]);

export function manageList(app, signal) {
  const rows = h("div.rows");
  const draw = () => redraw(rows, [...pages].filter(([, { role }]) => !role || app.me.roles.includes(role)).map(([name, { title, about }]) =>
    h("a.row", { href: `#/manage/${name}`, "aria-current": place() === `#/manage/${name}` && "page" }, h("strong", null, title), h("span", null, about))));
  addEventListener("hashchange", draw, { signal });
  draw();
  return [h("div.toolbar", null, h("h2", null, "Manage")), rows];
}

export const manageHome = () => h("div.pane", null, state("tune", "Choose a page", "These pages show what belongs to no one session."));

export function managePage(app, signal, name) {
  const page = pages.get(name);
  if (!page) return manageHome();
  return [
    h("header.heading", null, backLink("#/manage", "All pages"), h("div.titles", null, h("h1", null, page.title), h("p", null, page.about))),
    h("div.pane", null, h("div.column.stacked", null, page.draw(app, signal))),
  ];
}
