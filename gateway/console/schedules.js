import { pages, poll, request, sessionLink } from "./api.js";
import { once } from "./card.js";
import { alertLine, button, chip, dialog, h, icon, loading, redraw, sentence, state } from "./dom.js";
import { visible, visibleLines } from "./json.js";
import { duration, when } from "./time.js";

const outcomes = { completed: "good", running: "live", blocked: "warn", pending: "warn", failed: "bad", refused: "bad" };

function timing({ at, every_seconds, cron, zone }) {
  if (cron) return [h("code", null, cron), ` in ${zone ?? "UTC"}`];
  return every_seconds ? `Every ${duration(every_seconds)}` : `Once, on ${when(at)}`;
}

const firing = ({ at, outcome, reason, session_id }) => h("li", null,
  session_id ? h("a", { href: sessionLink(session_id) }, when(at)) : when(at), " ", chip(outcomes[outcome] ?? "neutral", outcome), reason && ` ${sentence(reason)}`);

// ask returns the body of a new schedule, or null. Its fields keep what was typed, should the gateway refuse it.
function newScheduleForm(me) {
  const input = (name, more) => h("input", { name, autocomplete: "off", autocapitalize: "off", ...more });
  const fields = {
    agent: me.agents.length ? h("select", { name: "agent" }, me.agents.map((name) => h("option", null, name))) : input("agent"),
    name: input("name", { placeholder: "morning" }), message: h("textarea", { name: "message", rows: 3 }),
    cron: input("cron", { placeholder: "0 9 * * mon-fri" }), zone: input("zone", { value: Intl.DateTimeFormat().resolvedOptions().timeZone }),
  };
  const labels = { agent: "Agent", name: "Name", message: "Message", cron: "When: minute, hour, day, month and weekday", zone: "Time zone" };
  return async () => (await dialog("New schedule", h("div.stacked", null, Object.entries(fields).map(([name, field]) => h("label", null, labels[name], field))), "Save", ".primary"))
    && JSON.stringify(Object.fromEntries(Object.entries(fields).map(([name, field]) => [name, field.value.trim()])));
}

export function schedulesPage({ me }, signal) {
  const list = h("div.stacked", null, loading()), error = alertLine(), refusal = alertLine(), ask = newScheduleForm(me);
  let pageCount = 1;
  const act = (work) => once(async () => {
    refusal.show(null);
    await work().catch((failure) => refusal.show(failure));
    refresh();
  });
  function card(s) {
    const path = `v1/schedules/${encodeURIComponent(s.id)}`, verb = s.paused ? "resume" : "pause";
    const warning = s.declared ? "The agent declares it, so it returns when a worker next starts. To stop it, pause it." : "It fires no more. A turn that it has begun goes on.";
    return h("section.panel.schedule", { "aria-label": s.name, "data-id": s.id },
      h("div.top", null, h("h2", null, s.name), s.declared && chip("neutral", "Declared"), s.paused && chip("warn", "Paused")),
      h("p.dim", null, timing(s), " · ", [s.agent, s.owner !== me.name && s.owner].filter(Boolean).join(" · "),
        s.session && [" · ", h("a", { href: sessionLink(s.session) }, "Its session")], s.made_in && [" · ", h("a", { href: sessionLink(s.made_in) }, "Made by the agent")]),
      h("p.verbatim", null, visibleLines(s.message)), s.note && h("p.note", null, visible(s.note)),
      h("div.pair", null,
        h("div", null, h("h3", null, "Next"), s.next.length ? h("ul", null, s.next.slice(0, 3).map((at) => h("li", null, when(at)))) : h("p.dim", null, s.paused ? "Not while it is paused" : "Never again")),
        h("div", null, h("h3", null, "Last"), s.firings.length ? h("ul", null, s.firings.slice(0, 3).map(firing)) : h("p.dim", null, "Not yet"),
          s.skipped > 0 && h("p.dim", null, `${s.skipped} skipped, as an earlier one was still at work.`))),
      h("div.actions", null,
        button(`.${verb}`, act(() => request("POST", `${path}/${verb}`)), s.paused ? "Resume" : "Pause"), button(".fire", act(() => request("POST", `${path}/fire`)), "Fire now"), h("span.spacer"),
        button(".plain.danger", act(async () => (await dialog("Delete this schedule?", h("p", null, warning), "Delete")) && request("DELETE", path)), "Delete…")));
  }
  const refresh = poll(signal, 2000, async () => {
    try {
      const { items, more } = await pages("v1/schedules", { limit: 20 }, pageCount, signal);
      error.show(null);
      redraw(list, items.length ? items.map(card) : state("clock", "No schedules yet", "A schedule sends an agent a message at set times."),
        more && button(".plain.wide", () => refresh(pageCount++), "Show more"));
    } catch (failure) {
      error.show(failure);
    }
  });
  const make = act(async () => {
    const body = await ask();
    if (body) await request("POST", "v1/schedules", { body });
  });
  return [h("div.actions", null, button(".primary.new-schedule", make, icon("plus"), "New schedule")), error, refusal, list];
}
