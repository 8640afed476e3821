import { pages, place, poll, sessionLink } from "./api.js";
import { alertLine, button, chip, h, icon, loading, redraw, state } from "./dom.js";
import { ago } from "./time.js";
import { rootOf, waitNames, waitWords } from "./waits.js";

export const needs = { approval: "Needs approval", question: "Needs an answer", doubt: "In doubt" };

const tones = { Failed: "bad", [waitNames.sleep]: "neutral", [waitNames.event]: "neutral" };

export function statusChip(status, standing) {
  if (standing && status !== "terminated") return chip(tones[standing] ?? "warn", standing);
  if (status === "running") return chip("live", "Running");
  return chip("neutral", status === "terminated" ? "Ended" : "Idle");
}

const standings = { blocked: "Waiting", paused: "Paused", awaiting_event: waitNames.event, sleeping: waitNames.sleep, doubt: "In doubt", failed: "Failed" };
const statuses = { running: "Running", waiting: "Idle", terminated: "Ended" };

// The search lives in the address, so that it outlasts a reload and can be sent to someone.
const searchInAddress = () => new URLSearchParams(location.hash.split("?")[1]);

export function sessionList({ me, inbox }, signal) {
  const rows = h("div.rows"), error = alertLine(), known = new Set(me.agents);
  let sessions = null, asking = new Map(), more = false, pageCount = 1, typing;
  const fields = {
    q: h("input", { type: "search", placeholder: "Find by title, id or owner", "aria-label": "Find sessions", oninput: () => refilter(200) }),
    agent: h("select", { name: "agent", "aria-label": "Agent", onchange: () => refilter(0) }, h("option", { value: "" }, "All agents")),
    status: h("select", { name: "status", "aria-label": "Status", onchange: () => refilter(0) },
      Object.entries({ "": "Any status", ...statuses, ...standings, blocked: "Blocked" }).map(([value, label]) => h("option", { value }, label))),
  };
  const search = () => new URLSearchParams(Object.entries(fields).map(([name, field]) => [name, field.value.trim()]).filter(([, value]) => value)).toString();
  const link = (id) => sessionLink(id) + (search() && `?${search()}`);

  function refilter(delay) {
    history.replaceState(null, "", (place() || "#/sessions") + (search() && `?${search()}`));
    [sessions, pageCount] = [null, 1];
    draw();
    clearTimeout(typing);
    typing = setTimeout(refresh, delay);
  }
  // An address with no search, such as that of a subagent, leaves the list as it is.
  function followAddress() {
    const wanted = searchInAddress(), before = search();
    if (wanted.has("agent")) known.add(wanted.get("agent"));
    draw();
    if (wanted.size > 0) for (const [name, field] of Object.entries(fields)) field.value = wanted.get(name) ?? "";
    if (search() !== before) refilter(0);
    else if (before && wanted.size === 0 && place().startsWith("#/sessions")) history.replaceState(null, "", `${place()}?${before}`);
  }

  const row = (s) => h("a.row", { href: link(s.id), "aria-current": place() === sessionLink(s.id) && "page" },
    h("span.top", null, h("strong", null, s.title || s.id), ago(s.updated_at)),
    s.waits && h("span.asked.waits", null, waitWords(s.waits[0], s.waits[0].session_id === s.id), s.waits.length > 1 && " And more."),
    h("span.bottom", null, h("span", null, [s.agent, s.parent_id && "subagent", s.fork_of && "fork", s.owner !== me.name && s.owner].filter(Boolean).join(" · ")),
      (s.status !== "waiting" || s.standing || asking.has(s.id)) && statusChip(s.status, asking.get(s.id) ?? standings[s.standing])));

  function draw() {
    for (const name of known) if (![...fields.agent.options].some((option) => option.value === name)) fields.agent.append(h("option", null, name));
    if (!sessions) return redraw(rows, error.hidden && loading());
    asking = new Map(inbox.approvals?.filter((c) => c.id).map((c) => [rootOf(c.session_id), needs[c.kind]]));
    const empty = search() ? state("search", "No match", "No session fits this search.") : state("chat", "No sessions yet", "Those that you start will appear here.");
    redraw(rows, sessions.length ? sessions.map(row) : empty, more && button(".plain.wide", () => refresh(pageCount++), "Show more"));
  }

  const refresh = poll(signal, 4000, async () => {
    const asked = search(), status = fields.status.value;
    const filters = { q: fields.q.value.trim(), agent: fields.agent.value, [status in standings ? "standing" : "status"]: status, order: "activity", subagents: "false", limit: 50 };
    try {
      const page = await pages("v1/sessions", filters, pageCount, signal);
      if (asked !== search()) return;
      // A session that was active between two pages may be on both.
      [sessions, more] = [[...new Map(page.items.map((s) => [s.id, s])).values()], page.more];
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
    if (listed && listed.status !== detail.status) Object.assign(listed, { status: detail.status, standing: "", waits: null });
    else if (!listed && !search() && !detail.parent_id && !more) sessions?.unshift(detail);
    draw();
  }, { signal });
  addEventListener("sessiongone", ({ detail }) => draw((sessions &&= sessions.filter((s) => s.id !== detail))), { signal });
  addEventListener("hashchange", followAddress, { signal });
  followAddress();
  inbox.watch(signal, draw);
  return [
    h("div.toolbar", null, h("h2", null, "Sessions"), h("a.button.primary", { href: "#/new" }, icon("plus"), "New")),
    h("div.filters", { role: "search" }, Object.values(fields)), error, rows,
  ];
}
