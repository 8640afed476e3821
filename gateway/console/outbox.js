// Whatever is sent goes through the outbox. It keeps each message with its idempotency key until the
// gateway has confirmed it, also through a reload, so a message is neither lost nor sent twice.
import { draft, newKey, request } from "./api.js";

// After these, nothing was applied and a repeat would fare no better.
const isRefusal = ({ status, code }) => code === "no_worker" || (status >= 400 && status < 500 && ![401, 408, 429].includes(status) && code !== "other_caller");

// An Outbox dispatches "change", and "sent" or "refused" with a message as the detail.
export class Outbox extends EventTarget {
  #messages = JSON.parse(draft("outbox") ?? "[]");
  #busy = new Set();

  constructor(signal) {
    super();
    this.signal = signal;
    const timer = setInterval(() => this.#messages.forEach(({ to }) => this.#flush(to)), 1000);
    signal.addEventListener("abort", () => clearInterval(timer));
  }

  // waiting returns the messages for one composer, oldest first. One has a `trouble` if an attempt has failed, and is `queued` if Temporal holds it.
  waiting(to) {
    return this.#messages.filter((message) => message.to === to);
  }

  send(to, path, fields) {
    this.#messages.push({ to, path, fields, key: newKey(), due: 0, pause: 1000 });
    this.#changed();
    this.#flush(to);
  }

  // confirm asks again about the queued messages, when there is a sign that a worker has come.
  confirm(to) {
    for (const message of this.waiting(to)) if (message.queued) message.due = 0;
    this.#flush(to);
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
    for (let next; !this.signal.aborted && (next = this.waiting(to).find((m) => !m.queued || m.due <= Date.now())) && next.due <= Date.now(); ) await this.#attempt(next);
    this.#busy.delete(to);
  }

  async #attempt(message) {
    let ending;
    // An earlier attempt may have arrived, so the lack of a worker now proves nothing.
    const isRepeat = message.tried;
    message.tried = true;
    this.#changed();
    try {
      message.reply = await request("POST", message.path, { body: JSON.stringify(message.fields), headers: { "Idempotency-Key": message.key } });
      ending = "sent";
    } catch (problem) {
      if (isRefusal(problem) && !(isRepeat && problem.code === "no_worker")) ending = "refused";
      message.trouble = problem.message;
      message.queued ||= problem.code === "pending";
      // Each repeat of a queued message is stored too, so those grow rare.
      message.pause = message.queued ? Math.min(600_000, Math.max(30_000, 2 * message.pause)) : Math.min(4000, 2 * message.pause);
      message.due = Date.now() + message.pause;
    }
    if (this.signal.aborted) return;
    if (ending) this.#messages = this.#messages.filter((other) => other !== message);
    // A refused message goes back before whatever has been typed since.
    if (ending === "refused") draft(message.to, [message.fields.text, draft(message.to)].filter(Boolean).join("\n"));
    this.#changed();
    if (ending) this.dispatchEvent(new CustomEvent(ending, { detail: message }));
  }
}
