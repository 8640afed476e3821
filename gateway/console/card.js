import { approvalLink, callbackPath, draft, get, poll, poster } from "./api.js";
import { Background } from "./background.js";
import { alertLine, button, dialog, h, icon } from "./dom.js";
import { ago } from "./time.js";

export const fold = (name = "") => name.replace(/[A-Z]/g, (letter) => letter.toLowerCase());

export const isOwner = (me, callback) => Boolean(me.name) && fold(callback.owner) === fold(me.name);

// mayAnswer is true without authentication too, where the caller says who answers.
export const mayAnswer = (me, callback) => !me.name ||
  ((callback.owner_may_answer || !isOwner(me, callback)) && (!callback.approvers || callback.approvers.some((name) => fold(name) === fold(me.name))));

export const hasAnswered = (me, { allows = [], background }) => Boolean(me.name) && [...allows, ...(background?.queued ?? [])].some(({ by }) => fold(by) === fold(me.name));

// The second half of a double click could land on the card that moves into this one's place.
export const once = (act) => (event) => event.detail > 1 || act();

// afterChange keeps a click that was meant for what the card said before from landing on what it says now.
const afterChange = 1500;

// A Card is what approvals and doubts share. It calls onChange when an answer of its own has counted.
export class Card {
  #post = poster();
  #fields = [];
  // pending says that the error line tells of an answer that waits for a worker.
  #pending = false;
  error = alertLine();
  background = new Background();
  by = h("select", { "aria-label": "Answer as" });
  controls = h("fieldset");
  settled = false;

  constructor(me, callback, onChange) {
    Object.assign(this, { me, link: approvalLink(callback), path: callbackPath(callback.session_id, callback.id), onChange });
    this.reason = this.field("reason", "Reason", "Reason (optional)", 1000);
  }

  // field returns a box whose text is kept as a draft until it has been sent.
  field(name, label, placeholder, maxlength) {
    const input = h("input", { name, placeholder, "aria-label": label, maxlength, autocomplete: "off", value: this.draft(name), oninput: () => this.draft(name, input.value) });
    this.#fields.push(input);
    return input;
  }

  draft(name, text) {
    return draft(`${this.link}:${name}`, text);
  }

  signer() {
    return this.me.name && `You answer as ${this.me.name}. `;
  }

  signature() {
    return { reason: this.reason.value.trim(), by: this.me.name ? undefined : this.by.value };
  }

  hold() {
    this.controls.inert = true;
    setTimeout(() => (this.controls.inert = false), afterChange);
  }

  inform(background) {
    if (background && this.background.show((this.known = background), this.settled)) this.hold();
    if (this.#pending && !background?.queued) this.error.show((this.#pending = false));
  }

  // watch keeps the background up to date on a card that events drive, as no event tells of a queued answer.
  watch(signal) {
    const open = new AbortController();
    setTimeout(() => poll(AbortSignal.any([signal, open.signal]), 3000, async () => {
      if (this.settled) return open.abort();
      await get(this.path, signal).then(({ callback }) => this.inform(callback.background), () => {});
    }), 250);
  }

  // conclude puts the verdict in place of the controls.
  conclude(tone, name, words, at, reason) {
    const focused = this.element.contains(document.activeElement);
    this.element.classList.add("settled");
    this.error.show(null);
    this.inform(this.known);
    this.ending = h("span.ending");
    this.controls.replaceWith(h(`p.verdict.${tone}`, { role: "status" }, icon(name),
      h("span", null, h("strong", null, words), " ", h("code", null, this.callback.tool?.id), at && h("span.when", null, new Date(at).toLocaleString(), " · ", ago(at)),
        reason && h("q", null, reason), this.ending)));
    if (focused) this.element.focus({ preventScroll: true });
  }

  reassignButton() {
    return this.me.roles.includes("operator") && button(".plain.reassign", async () => {
      const to = h("input", { name: "approvers", value: this.callback.approvers?.join(", "), autocomplete: "off", autocapitalize: "off" });
      const form = h("div.stacked", null, h("label", null, "Who may answer from now on, with commas between them", to),
        h("p.dim", null, "The allows of anyone else no longer count. The audit keeps your name, and what is in the reason box."));
      if (!(await dialog("Reassign this?", form, "Reassign"))) return;
      await this.send("reassign", JSON.stringify({ approvers: to.value.split(",").map((name) => name.trim()).filter(Boolean), reason: this.signature().reason }));
    }, "Reassign…");
  }

  // send reports whether the gateway took the request.
  async send(verb, body) {
    this.element.focus({ preventScroll: true });
    this.controls.disabled = true;
    this.error.show(null);
    let taken = true;
    try {
      const result = await this.#post(`${this.path}/${verb}`, body);
      if (result.resolution) this.settle(result);
    } catch (error) {
      taken = error.code === "pending" || error.code === "already_settled";
      this.#pending = error.code === "pending";
      if (error.code === "already_settled") this.settle(error);
      this.error.show(explained(error));
    }
    for (const input of taken ? this.#fields : []) this.draft(input.name, (input.value = ""));
    this.controls.disabled = false;
    this.onChange();
    return taken;
  }
}

function explained(error) {
  if (error.code === "already_settled") return { message: "it was settled before your answer arrived" };
  if (error.code === "pending" && !error.answer) return { message: "no worker is running. What you sent is stored, and is taken up in its turn when one runs" };
  if (error.code === "invalid_argument" || error.code === "not_approver") return { message: error.message.replace(/^(invalid argument|not an approver: ".*?"): /, "") };
  return error;
}
