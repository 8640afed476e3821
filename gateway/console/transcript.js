import { isOwner } from "./card.js";
import { cards } from "./cards.js";
import { button, chip, fill, h, icon, sentence } from "./dom.js";
import * as json from "./json.js";
import { markdown } from "./markdown.js";

export const tokens = ({ input, output }) => `${input.toLocaleString()} tokens in · ${output.toLocaleString()} out`;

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
  usage = { input: 0, output: 0 };
  // open holds the open callbacks by id.
  open = new Map();
  // waits holds the pauses and holds by id.
  waits = new Map();
  #resume = button(".resume", () => this.onResume(this.#failedTurn), "Resume");
  #failedTurn = "";
  #replies = new Map();
  #stale = new Set();
  #calls = new Map();

  // onResume is left out where a turn cannot be resumed.
  constructor(me, inbox, session, signal, onResume) {
    Object.assign(this, { me, inbox, sessionID: session.id, owner: session.owner, signal, onResume });
  }

  // writing reports whether a reply is arriving.
  get writing() {
    return this.#replies.size > 0;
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
        return this.#waited(event.wait_id);
      case "turn_started":
        this.#resume.remove();
        return event.resumed && this.element.append(h("p.notice.neutral", null, icon("next"), "Resumed from where it failed"));
      case "session_updated":
        return event.termination && this.#resume.remove();
      case "notice":
        return this.element.append(h(`p.notice.${event.level === "info" ? "neutral" : "warn"}`, null, icon("alert"), event.message));
      case "turn_ended":
        return this.#end(event.state);
    }
  }

  // paint draws the replies that have changed, which is too dear to do for every delta.
  paint() {
    for (const { element, text, done, incomplete } of this.#stale) {
      fill(element, markdown(text), incomplete && chip("neutral", "Cut short"));
      element.setAttribute("aria-busy", !done);
      element.hidden = done && !text;
    }
    this.#stale.clear();
  }

  #reply(id) {
    if (!this.#replies.has(id)) this.#replies.set(id, { element: this.element.appendChild(h("div.reply")), text: "" });
    this.#stale.add(this.#replies.get(id));
    return this.#replies.get(id);
  }

  #complete(entry) {
    const aside = (label, text) => folded(".aside", label, h("p.verbatim", null, text));
    if (entry.role === "assistant") {
      Object.assign(this.#reply(entry.id), { text: entry.text, done: true, incomplete: entry.incomplete });
      this.#replies.delete(entry.id);
    } else if (entry.role === "user") {
      this.element.append(h("div.said", { title: entry.at && new Date(entry.at).toLocaleString() }, entry.by && entry.by !== this.me.name && h("p.author", null, entry.by), clipped(entry.text, (text) => h("p.verbatim", null, text)), attachments(entry.content)));
    } else if (entry.type === "reasoning") {
      // It is known only once its reply is, and belongs before it.
      this.element.insertBefore(aside("Reasoning", entry.text), [...this.#replies.values()][0]?.element ?? null);
    } else if (entry.type === "tool_call") {
      this.#call(entry);
    } else if (entry.type === "tool_result") {
      this.#result(entry);
    } else if (entry.type === "checkpoint") {
      this.element.append(aside("Earlier turns were summarised", entry.summary));
    } else if (entry.text) {
      this.element.append(aside(entry.kind === "finding" ? "What the model was told of it" : entry.source ? `Context: ${entry.source}` : "Context", entry.text));
    }
  }

  #call(entry) {
    const status = h("span.status", null, chip("live", "Running"));
    const hidden = entry.private && isOwner(this.me, this), gist = h("span.gist", null, hidden ? "Private" : json.brief(entry.arguments));
    const element = folded(".tool", [h("code", null, entry.name), gist, status], !hidden && [h("h3", null, "The model's arguments"), clipped(entry.arguments, json.show)]);
    this.#calls.set(entry.tool_call_id, { element, status, gist, hidden, cards: [] });
    this.element.append(element);
  }

  #result(entry) {
    const call = this.#calls.get(entry.tool_call_id);
    if (!call) return;
    this.#calls.delete(entry.tool_call_id);
    const text = (entry.content ?? []).filter((block) => block.type === "text").map((block) => block.text).join("\n");
    const outcomes = { not_run: chip("neutral", "Not run"), unknown: chip("warn", "Outcome unknown") };
    fill(call.status, outcomes[entry.outcome] ?? (entry.is_error ? chip("bad", "Failed") : chip("good", icon("check"), "Done")));
    for (const card of call.cards) card.end(entry);
    const edited = !call.hidden && entry.edited_arguments;
    if (edited) call.gist.textContent = json.brief(edited);
    call.element.lastChild.append(h("div", null, edited && [h("h3", null, "As an approver edited them"), clipped(edited, json.show)], h("h3", null, "Result"),
      text && clipped(text, (all) => h("pre.code", null, all)),
      entry.structured_content && clipped(entry.structured_content, json.show), attachments(entry.content)));
  }

  #ask(callback) {
    // A subagent's call may have the same id as one of this session's.
    const call = callback.session_id === this.sessionID && callback.kind !== "doubt" ? this.#calls.get(callback.tool_call_id) : null;
    const Card = cards.get(callback.kind), card = Card && new Card(this.me, callback, this.inbox.refresh);
    const element = card?.element ?? h("p.notice.neutral", null, icon("clock"), `Waiting for the application: ${callback.title}`);
    if (call) fill(call.status, chip("warn", "Waiting"));
    if (card) call?.cards.push(card);
    card?.watch(this.signal);
    this.open.set(callback.id, { callback, card, call, element });
    this.element.append(element);
  }

  #resolve(event) {
    const asked = this.open.get(event.callback_id);
    if (!asked) return;
    this.open.delete(event.callback_id);
    if (asked.call) fill(asked.call.status, chip("live", "Running"));
    if (!asked.card) return asked.element.remove();
    asked.card.settle(event);
    // A subagent's call ends in its own session.
    if (!asked.call) asked.card.ending.remove();
    this.inbox.drop(asked.callback);
  }

  #wait(wait) {
    const own = wait.session_id === this.sessionID, call = own ? this.#calls.get(wait.tool_call_id) : null;
    const until = wait.until ? ` until ${new Date(wait.until).toLocaleString()}` : "";
    const words = wait.kind === "pause"
      ? [h("strong", null, `${own ? "Paused" : "A subagent is paused"} for the ${wait.key}. `), sentence(wait.title), ` It is tried again${until}.`]
      : sentence(wait.title);
    const element = this.element.appendChild(h("p.notice.warn.wait", { role: "status" }, icon("clock"), h("span", null, words)));
    if (call) fill(call.status, chip("warn", wait.kind === "hold" ? "Held" : "Paused"));
    this.waits.set(wait.id, { wait, call, element });
  }

  #waited(id) {
    const { call, element } = this.waits.get(id) ?? {};
    this.waits.delete(id);
    element?.remove();
    if (call) fill(call.status, chip("live", "Running"));
  }

  #end({ type, turn_id, usage, error, cause, stop_reason, text }) {
    this.usage = { input: this.usage.input + usage.input, output: this.usage.output + usage.output };
    const note = (tone, name, ...words) => this.element.append(h(`p.notice.${tone}`, null, icon(name), h("span", null, words)));
    if (type === "failed") {
      note("bad", "alert", h("strong", null, "The turn failed. "), sentence(error.message));
      this.#failedTurn = turn_id;
      if (this.onResume) this.element.lastChild.append(this.#resume);
    }
    if (type === "interrupted") note("neutral", "alert", causes[cause] ?? "Stopped");
    if (stop_reason) note("warn", "alert", `Stopped early: ${stop_reason.replaceAll("_", " ")}. `, ["skipped", "rejected"].includes(stop_reason) && text);
    if (usage.input + usage.output > 0) this.element.append(h("p.usage", null, tokens(usage)));
  }
}
