import { get } from "./api.js";
import { costWords, dollars, known } from "./cost.js";
import { h, state } from "./dom.js";
import { visible } from "./json.js";
import { daysBetween, filterField, report } from "./report.js";

const mostBars = 400;

function chart(rows, { from = rows[0].day, until }) {
  const byDay = new Map(rows.map((row) => [row.day, row.cost])), highest = Math.max(...rows.map(({ cost }) => known(cost)));
  const days = until && Date.parse(until) - Date.parse(from) <= mostBars * 86_400_000 ? daysBetween(from, until) : [...byDay.keys()];
  const bars = days.map((day) => {
    const cost = byDay.get(day), bar = h(cost && cost.amount == null ? "div.day.partial" : "div.day", { title: `${day}: ${cost ? costWords(cost) : "nothing"}` });
    bar.style.setProperty("--share", cost ? Math.max(0.02, known(cost) / highest || 0) : 0);
    return bar;
  });
  return h("div.chart", { role: "img", "aria-label": "Cost by day" }, highest > 0 && h("span.dim", null, `Highest day: ${dollars(highest)}`),
    h("div.bars", null, bars), h("div.axis.dim", null, h("span", null, days[0]), h("span", null, days.at(-1))));
}

const labels = { agent: ({ agent }) => agent, model: ({ provider, model }) => [provider, model].filter(Boolean).join("/"), owner: ({ owner }) => owner, day: ({ day }) => day };

const table = (rows, by) => h("table.figures", null,
  h("tr", null, [by, "cost", "requests", "tokens in", "cached", "tokens out"].map((name) => h("th", null, name))),
  rows.map((row) => h("tr", null, h("td", null, visible(labels[by](row) || "(none)")), h("td", { title: row.cost.amount }, costWords(row.cost)),
    [row.requests, row.input, row.cached ?? 0, row.output].map((count) => h("td", null, count.toLocaleString())))));

export function usagePage({ me }, signal) {
  const isOperator = me.roles.includes("operator");
  const by = h("select", { name: "by" }, Object.keys(labels).filter((name) => isOperator || name !== "owner").map((name) => h("option", null, name)));
  return report("v1/usage", [filterField("agent", "Agent"), h("label", null, "By", by)], async (query) => {
    const [days, { rows, total }] = await Promise.all(["day", query.by].map((by) => get(`v1/usage?${new URLSearchParams({ ...query, by })}`, signal)));
    if (!rows.length) return state("search", "Nothing was used", "No model was asked anything on these days.");
    return [
      h("section.panel", null, h("h3", null, isOperator ? "Cost" : "Cost of your sessions"), h("p.total", { title: total.cost.amount }, costWords(total.cost)),
        total.cost.amount == null && h("p.note", null, "Some requests have no known price or no count of tokens, so the whole cost is not known."), days.rows.length > 0 && chart(days.rows, query)),
      table(query.by === "day" ? rows : rows.sort((a, b) => known(b.cost) - known(a.cost)), query.by),
    ];
  });
}
