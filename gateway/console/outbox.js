// Whatever is sent goes through the outbox. It keeps each message with its idempotency key until the
// gateway has confirmed it, also through a reload, so a message is neither lost nor sent twice.
import { draft, newKey, request } from "./api.js";

// The gateway applied nothing, and a repeat may pass. A status with no code is a proxy's, and says nothing.
const passing = ["unauthenticated", "other_caller", "stalled", "too_many_requests", "session_overloaded"];
const isRefusal = ({ status, code }) => Boolean(code) && status < 500 && !passing.includes(code);

// An Outbox dispatches "change", and "sent" with the message as the detail.
export class Outbox extends EventTarget {
  #messages = JSON.parse(draft("outbox") ?? "[]");
  #busy = new Set();

  constructor(signal) {
    super();
    this.signal = signal;
    const timer = setInterval(() => this.#messages.forEach(({ to }) => this.#flush(to)), 1000);
    signal.addEventListener("abort", () => clearInterval(timer));
  }

  // waiting returns the messages for one composer, oldest first. One has a `trouble` if an attempt has failed.
  // It is `queued` if Temporal holds it, and `refused` if it will never be taken as it is.
  waiting(to) {
    return this.#messages.filter((message) => message.to === to);
  }

  send(to, path, fields) {
    if (this.signal.aborted) throw new Error("your sign-in is being checked; send this again in a moment");
    if (this.waiting(to).some(({ refused }) => refused)) throw new Error("first edit or discard the message that was not sent");
    this.#messages.push({ to, path, fields, key: newKey(), due: 0, pause: 1000 });
    this.#changed();
    this.#flush(to);
  }

  // confirm asks again about the queued messages, when there is a sign that a worker has come.
  confirm(to) {
    for (const message of this.waiting(to)) if (message.queued) message.due = 0;
    this.#flush(to);
  }

  // withdraw takes a message out with those that wait behind it, since they were meant to follow it, and returns them.
  withdraw(message) {
    const all = this.waiting(message.to), taken = all.slice(all.indexOf(message)).filter((other) => other === message || !other.tried);
    this.#messages = this.#messages.filter((other) => !taken.includes(other));
    this.#changed();
    return taken;
  }

  // forget is for a session that has been erased.
  forget(to) {
    this.#messages = this.#messages.filter((message) => message.to !== to);
    draft(to, "");
    this.#changed();
  }

  #changed() {
    draft("outbox", this.#messages.length ? JSON.stringify(this.#messages) : "");
    this.dispatchEvent(new Event("change"));
  }

  // Messages go one at a time, and none passes an earlier one that may not have arrived.
  async #flush(to) {
    if (this.#busy.has(to)) return;
    this.#busy.add(to);
    for (let next; !this.signal.aborted && (next = this.waiting(to).find((m) => !m.queued || m.due <= Date.now())) && !next.refused && next.due <= Date.now(); ) await this.#attempt(next);
    this.#busy.delete(to);
  }

  async #attempt(message) {
    // An earlier attempt may have arrived, and the lack of a worker now then proves nothing.
    const isRepeat = message.tried;
    message.tried = true;
    this.#changed();
    try {
      message.reply = await request("POST", message.path, { body: JSON.stringify(message.fields), headers: { "Idempotency-Key": message.key } });
    } catch (problem) {
      if (passing.includes(problem.code)) message.tried = isRepeat;
      message.refused = isRefusal(problem) || (problem.code === "no_worker" && !isRepeat);
      message.queued = !message.refused && (message.queued || problem.code === "pending");
      message.trouble = problem.message;
      // Each repeat of a queued message is stored too, so those grow rare.
      message.pause = message.queued ? Math.min(600_000, Math.max(30_000, 2 * message.pause)) : Math.min(4000, 2 * message.pause);
      message.due = Date.now() + message.pause;
    }
    if (this.signal.aborted) return;
    if (message.reply) this.#messages = this.#messages.filter((other) => other !== message);
    this.#changed();
    if (message.reply) this.dispatchEvent(new CustomEvent("sent", { detail: message }));
  }
}
