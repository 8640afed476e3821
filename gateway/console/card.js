import { callbackPath, poster } from "./api.js";
import { alertLine, h, icon } from "./dom.js";

export const fold = (name = "") => name.replace(/[A-Z]/g, (letter) => letter.toLowerCase());

// mayAnswer is true without authentication too, where the caller says who answers.
export const mayAnswer = (me, callback) => !me.name || !callback.approvers || callback.approvers.some((name) => fold(name) === fold(me.name));

// The second half of a double click could land on the card that moves into this one's place.
export const once = (act) => (event) => event.detail > 1 || act();

// A Card is what approvals and doubts share. It calls onChange when an answer of its own has counted.
export class Card {
  #post = poster();
  error = alertLine();
  reason = h("input", { name: "reason", placeholder: "Reason (optional)", "aria-label": "Reason", maxlength: 1000, autocomplete: "off" });
  by = h("select", { "aria-label": "Answer as" });
  controls = h("fieldset");
  settled = false;

  constructor(me, onChange) {
    Object.assign(this, { me, onChange });
  }

  signature() {
    return { reason: this.reason.value.trim(), by: this.me.name ? undefined : this.by.value };
  }

  // conclude puts the verdict in place of the controls.
  conclude(tone, name, words, reason) {
    const focused = this.element.contains(document.activeElement);
    this.element.classList.add("settled");
    this.controls.replaceWith(h(`p.verdict.${tone}`, { role: "status" }, icon(name),
      h("span", null, h("strong", null, words), " ", h("code", null, this.callback.tool?.id), reason && h("q", null, reason))));
    if (focused) this.element.focus({ preventScroll: true });
  }

  async send(verb, body) {
    this.element.focus({ preventScroll: true });
    this.controls.disabled = true;
    this.error.show(null);
    try {
      const result = await this.#post(`${callbackPath(this.callback.session_id, this.callback.id)}/${verb}`, body);
      if (result.resolution) this.settle(result);
    } catch (error) {
      if (error.code === "already_settled") this.settle(error);
      this.error.show(error.code === "already_settled" ? { message: "it was settled before your answer arrived" } : error);
    }
    this.controls.disabled = false;
    this.onChange();
  }
}
