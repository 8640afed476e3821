import { approvalLink, callbackPath, get, pages, place, poll, sessionLink, sessionPath } from "./api.js";
import { hasAnswered, mayAnswer } from "./card.js";
import { cards } from "./cards.js";
import { alertLine, backLink, button, chip, fill, h, icon, loading, redraw, sentence, state } from "./dom.js";
import { brief, visible } from "./json.js";
import { ago, left } from "./time.js";

// An Inbox keeps the open approvals and doubts in view of the whole console, and dispatches "change".
export class Inbox extends EventTarget {
  // approvals is null until they have been read once.
  approvals = null;
  pageCount = 1;
  #settled = new Set();

  constructor(me, signal) {
    super();
    this.me = me;
    this.refresh = poll(signal, 3000, async () => {
      try {
        const { items, more } = await pages("v1/callbacks", { limit: 50 }, this.pageCount, signal);
        Object.assign(this, { more, error: null, approvals: items.filter((c) => (cards.has(c.kind) || c.kind === "unreadable") && !this.#settled.has(approvalLink(c))) });
      } catch (error) {
        this.error = error;
      }
      this.dispatchEvent(new Event("change"));
    });
  }

  // due holds those that this person can still answer.
  get due() {
    return (this.approvals ?? []).filter((c) => cards.has(c.kind) && mayAnswer(this.me, c) && !hasAnswered(this.me, c));
  }

  // drop takes a settled approval out at once, since the list may lag.
  drop(callback) {
    this.#settled.add(approvalLink(callback));
    this.approvals &&= this.approvals.filter((c) => !this.#settled.has(approvalLink(c)));
    this.dispatchEvent(new Event("change"));
  }

  watch(signal, draw) {
    this.addEventListener("change", draw, { signal });
    draw();
  }
}

export function inboxList({ inbox }, signal) {
  const rows = h("div.rows"), error = alertLine();
  const row = (c) => h("a.row", { href: approvalLink(c), "aria-current": place() === approvalLink(c) && "page" },
    h("span.top", null, h("strong", null, visible(c.title)), ago(c.opened_at)),
    c.kind !== "question" && h("span.gist", null, brief(c.input ?? "{}")),
    c.background?.request && h("span.asked", null, visible([c.background.title, c.background.request.at(-1).text].filter((text, i, all) => text && all.indexOf(text) === i).join(" · "))),
    h("span.bottom", null, h("span", null, [c.background?.requester, c.agent].filter(Boolean).join(" · ")),
      c.background?.since && chip("warn", "New message"), c.background?.queued && chip("warn", "Answer queued"), !inbox.due.includes(c) && chip("neutral", "For others"),
      c.kind === "doubt" && chip("warn", "Outcome unknown"), c.kind === "question" && chip("neutral", "Question"), c.quorum > 1 && chip("neutral", `${c.allows?.length ?? 0} of ${c.quorum}`), c.deadline && chip("warn", left(c.deadline))));
  const broken = (c) => h("a.row", { href: c.session_id ? sessionLink(c.session_id) : null },
    h("span.top", null, h("strong", null, c.session_id || "A session that waits"), ago(c.opened_at)), h("span.bottom", null, h("span", null, c.title), chip("bad", "Cannot be read")));
  function draw() {
    error.show(inbox.error);
    if (!inbox.approvals) return redraw(rows, !inbox.error && loading());
    redraw(rows, inbox.approvals.map((c) => (cards.has(c.kind) ? row(c) : broken(c))),
      inbox.approvals.length === 0 && state("check", "All clear", "Calls that need your approval, and questions, will appear here."),
      inbox.more && button(".plain.wide", () => inbox.refresh(inbox.pageCount++), "Show more"));
  }
  inbox.watch(signal, draw);
  addEventListener("hashchange", draw, { signal });
  inbox.refresh();
  return [h("div.toolbar", null, h("h2", null, "Approvals"), h("span.dim", null, "Oldest first")), error, rows];
}

export function inboxHome({ inbox }, signal) {
  const pane = h("div.pane");
  inbox.watch(signal, () => {
    const [oldest] = inbox.due;
    if (!inbox.approvals) return redraw(pane, inbox.error ? state("alert", "The inbox did not load", "The console keeps trying.") : loading());
    redraw(pane, oldest
      ? state("inbox", "Ready when you are", "Each call stays paused until someone answers it or its deadline passes.",
        h("a.button.primary", { href: approvalLink(oldest) }, "Review the oldest"))
      : state("inbox", "Nothing is waiting", "When an agent asks before it acts, you will see the exact call here, to allow, edit or deny."));
  });
  return pane;
}

// approvalPage never moves on to another approval by itself, so that no click lands on one unread.
export function approvalPage({ me, inbox }, signal, sessionID, id) {
  const body = h("div.column", null, loading()), onward = h("div.onward");
  const about = h("p", null, h("span.id", null, sessionID));
  const conversation = h("a.button", { href: sessionLink(sessionID), hidden: true }, icon("chat"), h("span", null, "Conversation"));
  // An approver need not reach the session.
  get(sessionPath(sessionID), signal).then(() => (conversation.hidden = false), () => {});
  let card;
  function offerNext() {
    const done = card && (card.settled || hasAnswered(me, card.callback));
    // The session's own come first, since the approver has just read what led to them.
    const others = done ? inbox.due.filter((c) => approvalLink(c) !== card.link) : [];
    const next = others.find((c) => c.session_id === sessionID) ?? others[0];
    redraw(onward, next ? h("a.button", { href: approvalLink(next) }, "Next approval", icon("next")) : done && inbox.approvals && h("p.dim", null, "That was the last one."));
  }
  const refresh = poll(signal, 2000, async () => {
    try {
      if (!card?.ended) {
        const found = await get(callbackPath(sessionID, id), signal);
        const Card = cards.get(found.callback.kind);
        if (!Card) return fill(body, state("inbox", "This is not an approval", "The application that started the turn answers it."));
        if (!card) fill(body, (card = new Card(me, found.callback, () => (refresh(), inbox.refresh()))).element, onward);
        card.update(found.callback);
        if (found.resolution) card.settle(found);
        if (found.callback.background.title) redraw(about, found.callback.background.title);
        card.end(found);
        offerNext();
      }
      if (card.settled) inbox.drop(card.callback);
    } catch (error) {
      // An escalation or an erasure can take an approval away while it is open here.
      if (error.status === 404) card = null;
      if (card) return;
      fill(body, error.status === 404
        ? state("search", "No such approval", "It does not exist, or it is not yours to answer.")
        : state("alert", "The approval did not load", `${sentence(error.message)} The console keeps trying.`));
    }
  });
  inbox.watch(signal, offerNext);
  return [
    h("header.heading", null, backLink("#/approvals", "All approvals"),
      h("div.titles", null, h("h1", null, { doubt: "Doubt", question: "Question" }[id.split("-")[0]] ?? "Approval"), about), conversation),
    h("div.pane", null, body),
  ];
}
