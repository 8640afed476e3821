import { pages, poll, poster, sessionLink } from "./api.js";
import { composer } from "./composer.js";
import { alertLine, backLink, button, chip, h, icon, loading, redraw, remember, state } from "./dom.js";
import { ago } from "./time.js";

export function statusChip(status, blocked) {
  if (blocked && status !== "terminated") return chip("warn", blocked);
  if (status === "running") return chip("live", "Running");
  return chip("neutral", status === "terminated" ? "Ended" : "Idle");
}

export function sessionList({ me, inbox }, signal) {
  const rows = h("div.rows"), error = alertLine(), known = new Set(me.agents);
  let sessions = null, asking = new Map(), more = false, pageCount = 1;
  function refilter() {
    [sessions, pageCount] = [null, 1];
    draw();
    refresh();
  }
  const search = h("input", { type: "search", placeholder: "Find by title, id or owner", "aria-label": "Find sessions", oninput: () => draw() });
  const agent = h("select", { name: "agent", "aria-label": "Agent", onchange: refilter }, h("option", { value: "" }, "All agents"));
  const status = h("select", { name: "status", "aria-label": "Status", onchange: refilter },
    [["", "Any status"], ["running", "Running"], ["waiting", "Idle"], ["terminated", "Ended"]].map(([value, label]) => h("option", { value }, label)));

  const row = (s) => h("a.row", { href: sessionLink(s.id), "aria-current": location.hash === sessionLink(s.id) && "page" },
    h("span.top", null, h("strong", null, s.title || s.id), ago(s.updated_at)),
    h("span.bottom", null, h("span", null, [s.agent, s.parent_id && "subagent", s.owner !== me.name && s.owner].filter(Boolean).join(" · ")),
      (s.status !== "waiting" || asking.has(s.id)) && statusChip(s.status, asking.get(s.id))));

  function draw() {
    for (const name of known) if (![...agent.options].some((option) => option.value === name)) agent.append(h("option", null, name));
    if (!sessions) return redraw(rows, error.hidden && loading());
    const wanted = search.value.trim().toLowerCase();
    // A subagent is reached from its parent, and is listed only when it is looked for.
    const shown = sessions.filter((s) => (wanted ? `${s.title}\n${s.id}\n${s.owner ?? ""}`.toLowerCase().includes(wanted) : !s.parent_id));
    asking = new Map(inbox.approvals?.flatMap((c) =>
      [c.session_id, sessions.find((s) => s.id === c.session_id)?.root_id].map((id) => [id, c.kind === "doubt" ? "In doubt" : "Needs approval"])));
    const empty = wanted || agent.value || status.value
      ? state("search", "No match", more ? "None of the sessions loaded so far fits." : "No session fits these filters.")
      : state("chat", "No sessions yet", "Those that you start will appear here.");
    redraw(rows, shown.length ? shown.map(row) : empty, more && button(".plain.wide", () => refresh(pageCount++), "Show more"));
  }

  const refresh = poll(signal, 4000, async () => {
    const filters = { agent: agent.value, status: status.value, limit: 50 };
    try {
      const page = await pages("v1/sessions", filters, pageCount, signal);
      if (filters.agent !== agent.value || filters.status !== status.value) return;
      [sessions, more] = [page.items, page.more];
      sessions.forEach((s) => s.parent_id || known.add(s.agent));
      error.show(null);
    } catch (failure) {
      error.show(failure);
    }
    draw();
  });
  // The open conversation knows of a change before the list can.
  addEventListener("sessionchange", ({ detail }) => {
    const listed = sessions?.find((s) => s.id === detail.id);
    if (listed) listed.status = detail.status;
    else if (!agent.value && !status.value) sessions?.unshift(detail);
    draw();
  }, { signal });
  addEventListener("hashchange", draw, { signal });
  inbox.watch(signal, draw);
  return [
    h("div.toolbar", null, h("h2", null, "Sessions"), h("a.button.primary", { href: "#/new" }, icon("plus"), "New")),
    h("div.filters", { role: "search" }, search, agent, status), error, rows,
  ];
}

export function newSession({ me }) {
  const post = poster();
  const bound = me.agents.length > 0 && !me.roles.includes("operator");
  const last = remember("localStorage", "agent");
  const agent = bound
    ? h("select", { name: "agent" }, me.agents.map((name) => h("option", { selected: name === last }, name)))
    : h("input", { name: "agent", list: "agents", value: me.agents.length && !me.agents.includes(last) ? me.agents[0] : last, placeholder: "The agent's name", autocapitalize: "off", autocomplete: "off" });
  const ask = h("input", { type: "checkbox", name: "ask" });
  const box = composer("new", async (text) => {
    const name = agent.value.trim();
    if (!name) throw new Error("name the agent to talk to");
    const line = [...text.trim().split("\n")[0]];
    const title = line.length > 80 ? `${line.slice(0, 79).join("")}…` : line.join("");
    const record = await post("v1/runs", JSON.stringify({ agent: name, text, title, permission_mode: ask.checked ? "ask" : undefined }));
    remember("localStorage", "agent", name);
    location.hash = sessionLink(record.session_id);
  });
  box.label("Start", "What should the agent do?");
  return [
    h("header.heading.narrow", null, backLink("#/sessions", "All sessions"), h("div.titles", null, h("h1", null, "New session"))),
    h("div.pane", null, h("div.column.welcome", null,
      h("h2", null, "Start a session"),
      h("p.dim", null, "The agent carries on if you close this page, and waits when it needs you."),
      h("div.fields", null, h("label", null, "Agent", agent), h("label", null, ask, "Ask before every tool call")),
      h("datalist", { id: "agents" }, me.agents.map((name) => h("option", { value: name }))),
      box.element)),
  ];
}
