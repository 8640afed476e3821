import { follow, get, poll, poster, sessionLink, sessionPath } from "./api.js";
import { composer } from "./composer.js";
import { alertLine, backLink, button, dialog, fill, h, icon, iconButton, loading, redraw, sentence, state } from "./dom.js";
import { needs, statusChip } from "./sessions.js";
import { Transcript, tokens } from "./transcript.js";
import { waitNames } from "./waits.js";

// The composer is there before the session has loaded, and is never moved, so that it loses no key.
export function conversationPage(app, signal, id) {
  const isSubagent = /~[0-9a-f]{16}$/.test(id);
  const body = h("div.page"), extras = h("span.extras"), above = h("div"), below = h("div");
  // A message joins the active turn or starts one, so none is lost when a turn ends under the typist.
  const box = composer(app, signal, id, (text) => app.outbox.send(id, `${sessionPath(id)}/messages`, { text }), extras);
  const footer = h("footer", null, h("div.column", null, above, !isSubagent && box.element, below));
  const bare = (content) => fill(body, h("header.heading.narrow", null, backLink("#/sessions", "All sessions")), h("div.pane", null, content));
  box.label("Send", "Send a message…");
  bare(h("div.column", null, loading()));

  const gone = new AbortController(), here = AbortSignal.any([signal, gone.signal]);
  let shown = false;
  // This goes on once the session is shown, since an erasure leaves no event.
  poll(here, 3000, async () => {
    try {
      const info = await get(sessionPath(id), here);
      if (!shown) fill(body, conversation(app, here, info, { box, extras, above, below }));
      shown = true;
    } catch (error) {
      if (error.code !== "session_not_found") return shown || bare(state("alert", "The session did not load", `${sentence(error.message)} The console keeps trying.`));
      if (isSubagent && !shown) return bare(state("clock", "No such subagent yet", "It may be waiting for a free place. This page opens it once it starts."));
      gone.abort();
      app.outbox.forget(id);
      footer.remove();
      dispatchEvent(new CustomEvent("sessiongone", { detail: id }));
      bare(state("search", "No such session", "It does not exist, has been erased, or is someone else's."));
    }
  });
  return [body, footer];
}

function conversation({ me, inbox, outbox }, signal, info, { box, extras, above, below }) {
  const path = sessionPath(info.id), post = poster();
  const fork = (turn) => act(async () => (location.hash = sessionLink((await post(`${path}/fork`, JSON.stringify({ turn_id: turn }))).id)))();
  const resume = (turn, spent) => act(async () => {
    const raise = h("input", { name: "raise", inputmode: "decimal", autocomplete: "off", placeholder: "0" });
    const form = h("div.stacked", null, h("p", null, "A new turn has its own budget. If it was the session's that ran out, raise that."), h("label", null, "US dollars to add", raise));
    if (spent && me.roles.includes("operator") && !(await dialog("Carry on", form, "Resume", ".primary"))) return;
    if (!/^(\d+(\.\d+)?)?$/.test(raise.value.trim())) throw new Error("the raise must be a number such as 2.50");
    await post(`${path}/turns/${turn}/resume`, JSON.stringify({ raise: raise.value.trim().replace(/^0+(?=\d)/, "") || undefined }));
  })();
  const transcript = new Transcript(me, inbox, info, signal, info.parent_id ? {} : { fork, resume });
  const facts = h("p"), activity = h("div.column"), error = alertLine();
  const offline = h("p.banner", { role: "status", hidden: true });
  const pane = h("div.pane", { tabindex: 0, onscroll: scrolled }, transcript.element, h("div.column", null, box.underway), activity);
  const latest = iconButton("down", "Jump to the latest", () => (pane.scrollTop = pane.scrollHeight));
  let activeTurn = "", pinned = true, lastTop = 0, frame = 0, heard = false, heardUser = false;

  const act = (work) => async () => {
    menu.open = false;
    error.show(null);
    await work().catch((failure) => failure.code === "turn_conflict" || error.show(failure));
  };
  const interrupt = h("button.interrupt", { type: "button", hidden: true, "aria-label": "Interrupt", onclick: act(() => post(`${path}/turns/${activeTurn}/interrupt`)) },
    icon("stop"), h("span", null, "Interrupt"));
  const end = button(".plain.danger", act(async () => {
    const warning = h("p", null, "Its turn stops, and it takes no more messages. The conversation stays readable.");
    if (await dialog("End this session?", warning, "End session")) await post(`${path}/cancel`);
  }), "End session…");
  const menu = h("details.menu", null, h("summary.button.plain", { "aria-label": "More actions" }, icon("more")), h("div", null,
    me.temporal_ui && h("a.button.plain", { href: `${me.temporal_ui}/workflows/${encodeURIComponent(`session/${info.id}`)}`, target: "_blank", rel: "noopener noreferrer" }, "Open in Temporal", icon("out")),
    h("a.button.plain", { href: `${path}/export`, download: "session.jsonl" }, "Export"),
    !info.parent_id && [button(".plain", () => fork(), "Fork"), end]));
  addEventListener("click", (event) => menu.contains(event.target) || (menu.open = false), { signal });

  const closed = h("p.closed");
  fill(above, latest, error);
  fill(below, closed);
  (info.parent_id ? below : extras).append(interrupt);
  outbox.addEventListener("change", () => {
    pinned ||= box.underway.hasChildNodes();
    frame ||= requestAnimationFrame(paint);
  }, { signal });

  // Only scrolling up lets go of the end: growth also moves the end away.
  function scrolled() {
    const atEnd = pane.scrollHeight - pane.scrollTop - pane.clientHeight < 48;
    pinned = atEnd || (pinned && pane.scrollTop >= lastTop);
    [lastTop, latest.hidden] = [pane.scrollTop, pinned];
  }

  function paint() {
    frame = 0;
    transcript.paint();
    const ended = info.status === "terminated", asking = [...transcript.open.values()].filter(({ callback }) => callback.kind !== "doubt");
    const waiting = (kind) => [...transcript.waits.values()].some(({ wait }) => wait.kind === kind);
    const blocked = (asking.length > 0 && (needs[asking.find(({ card }) => card)?.callback.kind] ?? "Waiting")) || (waiting("hold") && "Held by a doubt") || (waiting("pause") && "Paused") ||
      (waiting("event") && waitNames.event) || (waiting("sleep") && waitNames.sleep) || (transcript.failed && "Failed");
    redraw(facts, statusChip(info.status, blocked), h("span", null, info.agent), info.owner && info.owner !== me.name && h("span", null, info.owner),
      info.parent_id && h("a", { href: sessionLink(info.parent_id) }, "Parent session"),
      info.fork_of && h("a", { href: sessionLink(info.fork_of) }, "Fork of another session"),
      transcript.usage.input > 0 && h("span", { title: "Tokens and cost of the finished turns" }, tokens(transcript.usage)), h("span.id", null, info.id));
    const isEmpty = !transcript.element.hasChildNodes() && !box.underway.hasChildNodes();
    redraw(activity, isEmpty && (heard ? state("chat", "No messages yet", ended ? "The session ended without one." : "Send the first one below.") : loading()),
      activeTurn && !blocked && !transcript.writing && h("div.working", { role: "status", "aria-label": "Working" }, h("i"), h("i"), h("i")));
    if (box.steering !== Boolean(activeTurn)) {
      box.steering = Boolean(activeTurn);
      box.label(...(activeTurn ? ["Steer", "Add to this turn…"] : ["Send", "Send a message…"]));
    }
    interrupt.hidden = !activeTurn;
    end.hidden = box.element.hidden = ended;
    const why = info.termination?.error?.message ?? info.termination?.reason;
    closed.hidden = !ended && !info.parent_id;
    closed.textContent = ended ? `This session has ended. ${why ? sentence(why) : ""}` : "A subagent takes its messages from its parent.";
    if (pinned) pane.scrollTop = pane.scrollHeight;
    scrolled();
  }

  const findSubagents = poll(signal, 2000, async () => {
    const listed = transcript.queued.length > 0 && (await get(`${path}/subagents`, signal).catch(() => null));
    if (listed) transcript.started(listed.items.map((child) => child.id));
  });

  // Replayed events pass through every old status, so the rest of the console is told only once they pause.
  let pause;
  function announce() {
    if (signal.aborted) return;
    dispatchEvent(new CustomEvent("sessionchange", { detail: { ...info } }));
    if (transcript.open.size > 0) inbox.refresh();
    findSubagents();
    if (heardUser) outbox.confirm(info.id);
    heardUser = false;
  }

  follow(info.id, signal, (event) => {
    heard = true;
    transcript.apply(event);
    if (event.entry?.role === "user" && event.type === "entry_completed") heardUser = true;
    if (event.type === "turn_started") activeTurn = event.turn_id;
    if (event.type === "turn_ended") activeTurn = "";
    if (event.type === "session_updated") Object.assign(info, { status: event.status, termination: event.termination });
    if (event.type !== "text_delta") {
      clearTimeout(pause);
      pause = setTimeout(announce, 200);
    }
    frame ||= requestAnimationFrame(paint);
  }, (trouble) => Object.assign(offline, { hidden: !trouble, textContent: trouble }));
  // The pane shrinks for a phone's keyboard, and for a longer draft.
  new ResizeObserver(() => pinned && (pane.scrollTop = pane.scrollHeight)).observe(pane);
  paint();
  return [
    h("header.heading", null, backLink("#/sessions", "All sessions"), h("div.titles", null, h("h1", null, info.title || info.id), facts), menu),
    offline, pane,
  ];
}
