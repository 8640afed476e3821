import { Card, once } from "./card.js";
import { button, chip, fill, h, icon } from "./dom.js";
import * as json from "./json.js";
import { ago, left } from "./time.js";

// A Question is the card on which someone answers an agent, with one of its choices or in their own words.
export class Question extends Card {
  #text = this.field("text", "Your answer", "Your answer", 2000);
  #deadline = h("span");

  constructor(me, callback, onChange) {
    super(me, callback, onChange);
    const choice = (text) => button(".choice", once(() => this.#answer(text)), json.visible(text));
    const submit = (event) => (event.preventDefault(), this.#answer(this.#text.value.trim()));
    fill(this.controls, callback.choices && h("div.actions", null, callback.choices.map(choice)),
      h("form.fields", { onsubmit: submit }, this.#text, h("button.primary.answer", null, icon("send"), "Answer")), this.signer() && h("p.dim.hint", null, this.signer()));
    this.element = h("section.approval.question", { "aria-label": "Question", tabindex: -1 },
      h("h2.verbatim", null, json.visibleLines(callback.question)),
      h("div.facts", null, h("div.chips", null, chip("warn", icon("chat"), "Question"), this.#deadline, h("span.dim", null, `Asked by ${callback.agent} `, ago(callback.opened_at)))),
      this.background.story, this.background.news, this.error, this.controls);
    this.update(callback);
  }

  update({ background, ...callback }) {
    this.inform(background);
    if (callback.deadline !== this.callback?.deadline) fill(this.#deadline, callback.deadline && chip("warn", left(callback.deadline)));
    this.callback = callback;
  }

  // The answer is the call's result.
  end() {
    this.ended = this.settled;
  }

  settle({ resolution, answer }) {
    if (this.settled) return;
    this.settled = true;
    this.#deadline.remove();
    if (answer) this.conclude("good", "check", answer.by ? `Answered by ${answer.by}` : "Answered", answer.at, json.visibleLines(answer.text));
    else this.conclude("neutral", "clock", resolution === "expired" ? "Nobody answered in time" : "Closed, as its turn ended");
  }

  #answer(text) {
    if (!text) return this.error.show({ message: "write an answer first" });
    return this.send("answer", JSON.stringify({ kind: "question", text }));
  }
}
