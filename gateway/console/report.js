// What the pages of usage and of effects share: a form that narrows them, and an export of the same.

import { alertLine, fill, h, icon, loading } from "./dom.js";

const dayOf = (date) => date.toLocaleDateString("sv-SE");
const shifted = (day, by) => new Date(Date.parse(day) + by * 86_400_000).toISOString().slice(0, 10);

export function daysBetween(from, until) {
  const days = [];
  for (let day = from; day < until; day = shifted(day, 1)) days.push(day);
  return days;
}

// report calls draw with the query whenever the form changes. Its days are the browser's, and both are included.
export function report(path, fields, draw) {
  const today = dayOf(new Date()), body = h("div.stacked"), error = alertLine();
  const from = h("input", { type: "date", name: "from", value: shifted(today, -29) }), to = h("input", { type: "date", name: "to", value: today });
  const save = h("a.button.export", { download: true }, icon("down"), "Export CSV");
  let latest;
  async function load() {
    const typed = fields.map((field) => field.querySelector("input, select") ?? field).map(({ name, type, checked, value }) => [name, type === "checkbox" ? checked && "true" : value.trim()]);
    const query = Object.fromEntries([["from", from.value], ["until", to.value && shifted(to.value, 1)], ["zone", Intl.DateTimeFormat().resolvedOptions().timeZone], ...typed].filter(([, value]) => value));
    save.href = `${path}.csv?${new URLSearchParams(query)}`;
    fill(body, loading());
    error.show(null);
    const asked = (latest = draw(query).then((content) => ({ content }), (failure) => ({ failure })));
    const { content, failure } = await asked;
    if (asked !== latest) return;
    fill(body, content);
    error.show(failure);
  }
  load();
  return [h("form.fields.narrowing", { onchange: load, onsubmit: (event) => (event.preventDefault(), load()) }, h("label", null, "From", from), h("label", null, "to", to), fields, save), error, body];
}

export const filterField = (name, label) => h("input", { name, placeholder: label, "aria-label": label, autocapitalize: "off", autocomplete: "off" });
