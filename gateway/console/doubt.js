import { Card, mayAnswer, once } from "./card.js";
import { button, chip, fill, h, icon } from "./dom.js";
import * as json from "./json.js";
import { ago } from "./time.js";

const witnesses = { "perdure:late-return": "the call's late return", "perdure:reconcile": "the tool's reconciler" };

// A Doubt is the card on which someone says whether a call whose outcome is unknown happened.
export class Doubt extends Card {
  #result = h("input", { name: "result", placeholder: "What came of it (optional)", "aria-label": "Result", maxlength: 4000, autocomplete: "off" });
  #advice = h("p", null, "The call's answer was lost, so it may have had its effect. Check in the outside system. Later calls of this tool are held until you answer.");

  constructor(me, callback, onChange) {
    super(me, onChange);
    this.callback = callback;
    this.element = h("section.approval.doubt", { "aria-label": "Doubt", tabindex: -1 },
      h("h2", null, json.visible(callback.title)),
      h("div.facts", null, h("div.chips", null, chip("warn", icon("alert"), "Outcome unknown"), h("span.dim", null, `Called by ${callback.agent} `, ago(callback.opened_at))), this.#advice),
      h("div.arguments", null, h("h3", null, "The call's arguments"), json.show(callback.input ?? "{}")), this.error, this.controls);
    fill(this.by, callback.approvers?.map((name) => h("option", null, name)));
    fill(this.controls, mayAnswer(me, callback) ? [
      h("div.fields", null, !me.name && callback.approvers && this.by, this.#result, this.reason),
      h("div.actions", null,
        button(".primary.happened", once(() => this.#answer(true)), icon("check"), "It happened"),
        button(".danger.not-happened", once(() => this.#answer(false)), icon("cross"), "It did not happen")),
    ] : h("p.dim", null, "You are not among those who may answer."));
  }

  // Nothing about a doubt changes while it is open.
  update() {}

  settle({ answer }) {
    if (this.settled) return;
    this.settled = true;
    this.#advice.remove();
    const by = answer?.by ? `, says ${witnesses[answer.by] ?? answer.by}` : "";
    if (!answer) this.conclude("warn", "alert", "Never settled, as its session ended");
    else this.conclude(answer.happened ? "good" : "neutral", answer.happened ? "check" : "cross", `${answer.happened ? "It happened" : "It did not happen"}${by}`, answer.reason);
  }

  #answer(happened) {
    const text = this.#result.value.trim();
    if (text && !happened) return this.error.show({ message: "a call that did not happen has no result; clear that box first" });
    return this.send("answer", JSON.stringify({ kind: "doubt", happened, result: text ? { content: [{ type: "text", text }] } : undefined, ...this.signature() }));
  }
}
