import { sessionLink } from "./api.js";
import { isOwner } from "./card.js";
import { cards } from "./cards.js";
import { ServerSignIn } from "./server-sign-in.js";
import { addCosts, costWords } from "./cost.js";
import { button, chip, fill, h, icon, note, sentence } from "./dom.js";
import * as json from "./json.js";
import { Reply } from "./reply.js";
import { clock } from "./time.js";
import { waitNames, waitNotice } from "./waits.js";

export const tokens = ({ input, output, cost }) => `${input.toLocaleString()} tokens in · ${output.toLocaleString()} out · ${costWords(cost).replace("unknown", "cost unknown")}`;

const shownAtFirst = 20_000;

// clipped keeps a result of megabytes from freezing the page until it is asked for.
function clipped(text, draw) {
  if (text.length <= shownAtFirst) return draw(text);
  const part = h("div", null, h("pre.code", null, `${text.slice(0, shownAtFirst)}…`),
    button(".plain", () => fill(part, draw(text)), `Show all ${text.length.toLocaleString()} characters`));
  return part;
}

const attachments = (content) => (content ?? []).filter((block) => block.type !== "text")
  .map((block) => chip("neutral", block.name || block.uri || block.mime_type || block.type));

const folded = (classes, summary, ...body) => h(`details${classes}`, null, h("summary", null, icon("next"), summary), h("div.inside", null, body));

const causes = {
  interrupted: "Interrupted", cancelled: "Stopped, as the session was ended", operator: "Stopped by an operator",
  idle_limit: "Stopped at the idle limit", lifetime_limit: "Stopped at the lifetime limit",
};

// A Transcript folds a session's events into the conversation.
export class Transcript {
  element = h("div.column.transcript", { role: "log", "aria-label": "Conversation" });
  usage = { input: 0, output: 0, cost: { amount: 0 } };
  // open holds the open callbacks by id.
  open = new Map();
  // waits holds those that take no answer, by id.
  waits = new Map();
  #resume = button(".resume", () => this.actions.resume(this.#failedTurn || this.#spentTurn, !this.#failedTurn), "Resume");
  #spentTurn = "";
  #failedTurn = "";
  #replies = new Map();
  #stale = new Set();
  #calls = new Map();

  // The actions are fork and resume, which each take a turn's id. A subagent's session has neither.
  constructor(me, inbox, session, signal, actions) {
    Object.assign(this, { me, inbox, sessionID: session.id, owner: session.owner, signal, actions });
  }

  // writing reports whether a reply is arriving.
  get writing() {
    return this.#replies.size > 0;
  }

  // failed reports whether the latest turn did.
  get failed() {
    return this.#failedTurn !== "";
  }

  // queued holds the calls whose subagents are not known to have started. No event tells of that.
  get queued() {
    return [...this.#calls.values()].filter(({ subagentID, started }) => subagentID && !started);
  }

  started(subagentIDs) {
    for (const call of this.queued.filter(({ subagentID }) => subagentIDs.includes(subagentID))) {
      call.started = true;
      this.#markSubagent(call.subagentID);
    }
  }

  apply(event) {
    switch (event.type) {
      case "entry_added":
        if (event.entry.role === "assistant") this.#reply(event.entry.id);
        break;
      case "text_delta": {
        const reply = this.#reply(event.entry_id);
        reply.text = (event.reset ? "" : reply.text) + event.text;
        break;
      }
      case "entry_completed":
        return this.#complete(event.entry);
      case "callback_opened":
        return this.#ask(event.callback);
      case "callback_updated":
        return this.open.get(event.callback.id)?.card?.update(event.callback);
      case "callback_resolved":
        return this.#resolve(event);
      case "wait_started":
        return this.#wait(event.wait);
      case "wait_ended":
        return this.#waited(event);
      case "event_received":
        return this.#received(event.event);
      case "turn_started":
        this.#resume.remove();
        this.#failedTurn = "";
        return event.resumed && this.element.append(note("neutral", "next", "Resumed from where it stopped"));
      case "session_updated":
        return event.termination && this.#resume.remove();
      case "notice":
        return this.element.append(note(event.level === "info" ? "neutral" : "warn", "alert", event.message));
      case "turn_ended":
        return this.#end(event.state);
    }
  }

  // paint draws the replies that have changed, which is too dear to do for every delta.
  paint() {
    for (const reply of this.#stale) reply.paint();
    this.#stale.clear();
  }

  #reply(id) {
    if (!this.#replies.has(id)) this.#replies.set(id, new Reply());
    if (!this.#replies.get(id).element.parentNode) this.element.append(this.#replies.get(id).element);
    this.#stale.add(this.#replies.get(id));
    return this.#replies.get(id);
  }

  #complete(entry) {
    const aside = (label, text) => folded(".aside", label, h("p.verbatim", null, text));
    if (entry.role === "assistant") {
      this.#reply(entry.id).complete(entry);
      this.#replies.delete(entry.id);
    } else if (entry.role === "user") {
      this.element.append(h("div.sent", null,
        h("div.said", null, clipped(entry.text, (text) => h("p.verbatim", null, text)), attachments(entry.content)),
        h("div.foot", null, entry.by !== this.me.name && entry.by && h("span.author", null, entry.by.startsWith("perdure:schedule:") ? "A schedule" : entry.by), clock(entry.at))));
    } else if (entry.type === "reasoning") {
      // It is known only once its reply is, and belongs before it.
      this.element.insertBefore(aside("Reasoning", entry.text), [...this.#replies.values()][0]?.element ?? null);
    } else if (entry.type === "tool_call") {
      this.#call(entry);
    } else if (entry.type === "tool_result") {
      this.#result(entry);
    } else if (entry.type === "checkpoint") {
      this.element.append(aside("Earlier turns were summarised", entry.summary));
    } else if (entry.kind === "task" && this.#calls.has(entry.source)) {
      this.#taskEnded(entry);
      this.element.append(aside("The result of a background task", entry.text));
    } else if (entry.text) {
      this.element.append(aside(entry.kind === "finding" ? "What the model was told of it" : entry.source ? `Context: ${entry.source}` : "Context", entry.text));
    }
  }

  #call(entry) {
    const status = h("span.status", null, entry.subagent_id ? chip("neutral", "Queued") : chip("live", "Running"));
    const hidden = entry.private && isOwner(this.me, this), gist = h("span.gist", null, hidden ? "Private" : json.brief(entry.arguments));
    const spawn = entry.subagent_id && JSON.parse(entry.arguments);
    if (spawn && !hidden) gist.textContent = json.visible(String(spawn.task ?? "").slice(0, 200));
    const name = spawn ? h("a.subagent", { href: sessionLink(entry.subagent_id) }, icon("fork"), json.visible(String(spawn.agent ?? "Subagent"))) : h("code", null, entry.name);
    const element = folded(".tool", [name, gist, status], !hidden && [h("h3", null, "The model's arguments"), clipped(entry.arguments, json.show)]);
    this.#calls.set(entry.tool_call_id, { element, status, gist, hidden, cards: [], subagentID: entry.subagent_id, background: spawn?.background === true });
    this.element.append(element);
  }

  #result(entry) {
    const call = this.#calls.get(entry.tool_call_id);
    if (!call) return;
    // A task's result is only its receipt.
    if (call.background && !entry.is_error) return call.cards.forEach((card) => card.end(entry));
    this.#calls.delete(entry.tool_call_id);
    const text = (entry.content ?? []).filter((block) => block.type === "text").map((block) => block.text).join("\n");
    const outcomes = { not_run: chip("neutral", "Not run"), unknown: chip("warn", "Outcome unknown") };
    fill(call.status, outcomes[entry.outcome] ?? (entry.is_error ? chip("bad", "Failed") : chip("good", icon("check"), "Done")));
    for (const card of call.cards) card.end(entry);
    const edited = !call.hidden && entry.edited_arguments;
    if (edited) call.gist.textContent = json.brief(edited);
    if (entry.outcome === "not_run") call.element.querySelector(".subagent")?.removeAttribute("href");
    call.element.lastChild.append(h("div", null, edited && [h("h3", null, "As an approver edited them"), clipped(edited, json.show)], h("h3", null, "Result"),
      text && clipped(text, (all) => h("pre.code", null, all)),
      entry.structured_content && clipped(entry.structured_content, json.show), attachments(entry.content)));
  }

  #taskEnded({ source }) {
    fill(this.#calls.get(source).status, chip("neutral", "Ended"));
    this.#calls.delete(source);
  }

  #received({ name, subject, by, payload }) {
    const summary = json.visible(`Event received: ${[name, subject && `about ${subject}`, by && `from ${by}`].filter(Boolean).join(", ")}`);
    this.element.append(folded(".aside", summary, payload ? clipped(payload, json.show) : h("p", null, "It has no payload.")));
  }

  #ask(callback) {
    // A subagent's call may have the same id as one of this session's.
    const call = callback.session_id === this.sessionID && callback.kind !== "doubt" ? this.#calls.get(callback.tool_call_id) : null;
    const Card = ServerSignIn.fits(callback) ? ServerSignIn : cards.get(callback.kind), card = Card && new Card(this.me, callback, this.inbox.refresh);
    const element = card?.element ?? h("p.notice.neutral", null, icon("clock"), `Waiting for the application: ${callback.title}`);
    if (call) fill(call.status, chip("warn", "Waiting"));
    if (card) call?.cards.push(card);
    card?.watch(this.signal);
    this.open.set(callback.id, { callback, card, call, element });
    this.#markSubagent(callback.session_id);
    this.element.append(element);
  }

  #resolve(event) {
    const asked = this.open.get(event.callback_id);
    if (!asked) return;
    this.open.delete(event.callback_id);
    this.#markSubagent(asked.callback.session_id);
    if (asked.call) fill(asked.call.status, chip("live", "Running"));
    if (!asked.card) return asked.element.remove();
    asked.card.settle(event);
    // A subagent's call ends in its own session.
    if (!asked.call) asked.card.ending.remove();
    this.inbox.drop(asked.callback);
  }

  #markSubagent(sessionID) {
    const call = [...this.#calls.values()].find(({ subagentID }) => subagentID === sessionID);
    const asks = [...this.open.values()].some(({ callback }) => callback.session_id === sessionID && callback.kind !== "doubt");
    const { wait } = [...this.waits.values()].find((open) => open.wait.session_id === sessionID) ?? {};
    if (call) fill(call.status, asks ? chip("warn", "Waiting") : wait ? chip("neutral", waitNames[wait.kind] ?? "Waiting") : chip("live", "Running"));
  }

  #wait(wait) {
    const own = wait.session_id === this.sessionID, call = own ? this.#calls.get(wait.tool_call_id) : null;
    const element = this.element.appendChild(waitNotice(this.me, wait, own));
    if (call) fill(call.status, chip(["hold", "pause"].includes(wait.kind) ? "warn" : "neutral", waitNames[wait.kind] ?? "Waiting"));
    this.waits.set(wait.id, { wait, call, element });
    this.#markSubagent(wait.session_id);
  }

  #waited({ wait_id, ended_by, by }) {
    const { wait, call, element } = this.waits.get(wait_id) ?? {};
    this.waits.delete(wait_id);
    if (ended_by === "operator") element?.before(note("neutral", "clock", by ? `Woken by ${by}` : "Woken by an operator"));
    element?.remove();
    if (call) fill(call.status, chip("live", "Running"));
    if (wait) this.#markSubagent(wait.session_id);
  }

  #end({ type, turn_id, usage, cost = {}, error, cause, stop_reason, text }) {
    this.usage = { input: this.usage.input + usage.input, output: this.usage.output + usage.output, cost: addCosts(this.usage.cost, cost) };
    if (type === "failed") {
      this.element.append(note("bad", "alert", h("strong", null, "The turn failed. "), sentence(error.message)));
      this.#failedTurn = turn_id;
      if (this.actions.resume) this.element.lastChild.append(this.#resume);
    }
    if (type === "interrupted") this.element.append(note("neutral", "alert", causes[cause] ?? "Stopped"));
    if (stop_reason) this.element.append(note("warn", "alert", `Stopped early: ${stop_reason.replaceAll("_", " ")}. `, ["skipped", "rejected"].includes(stop_reason) && text));
    if (stop_reason === "budget_limit" && this.actions.resume) {
      this.#spentTurn = turn_id;
      this.element.lastChild.append(this.#resume);
    }
    this.element.append(h("div.foot.turn-end", null, usage.input + usage.output > 0 && h("span.usage", null, tokens({ ...usage, cost })),
      this.actions.fork && button(".plain.fork", () => this.actions.fork(turn_id), icon("fork"), "Fork from here")));
  }
}
