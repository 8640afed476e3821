import { Card, isOwner, mayAnswer, once } from "./card.js";
import { button, chip, fill, h, icon } from "./dom.js";
import * as json from "./json.js";
import { ago } from "./time.js";

const witnesses = { "perdure:late-return": "the call's late return", "perdure:reconcile": "the tool's reconciler" };

// A Doubt is the card on which someone says whether a call whose outcome is unknown happened.
export class Doubt extends Card {
  #result = this.field("result", "Result", "What came of it (optional)", 4000);
  #advice = h("p", null, "The call's answer was lost, so it may have had its effect. Check in the outside system. Later calls of this tool are held until you answer.");

  constructor(me, callback, onChange) {
    super(me, callback, onChange);
    const shown = callback.private && isOwner(me, callback) ? h("p.dim", null, "They are not shown to the session's owner.") : json.show(callback.input ?? "{}");
    this.element = h("section.approval.doubt", { "aria-label": "Doubt", tabindex: -1 },
      h("h2", null, json.visible(callback.title)),
      h("div.facts", null, h("div.chips", null, chip("warn", icon("alert"), "Outcome unknown"), h("span.dim", null, `Called by ${callback.agent} `, ago(callback.opened_at))), this.#advice),
      this.background.story, h("div.arguments", null, h("h3", null, "The call's arguments"), shown), this.background.news, this.error, this.controls);
    this.update(callback);
  }

  // Only who may settle a doubt can change.
  update({ background, ...callback }) {
    this.inform(background);
    if (this.settled || (this.callback && String(this.callback.approvers) === String(callback.approvers))) return;
    this.callback = callback;
    fill(this.by, callback.approvers?.map((name) => h("option", null, name)));
    const barred = isOwner(this.me, callback) ? "This is your own session, so someone else must settle it." : "You are not among those who may answer.";
    fill(this.controls, mayAnswer(this.me, callback) ? [
      h("div.fields", null, !this.me.name && callback.approvers && this.by, this.#result, this.reason),
      h("p.dim.hint", null, this.signer(), "The agent reads what came of it. The reason is a note that only staff see."),
      h("div.actions", null,
        button(".primary.happened", once(() => this.#answer(true)), icon("check"), "It happened"),
        button(".danger.not-happened", once(() => this.#answer(false)), icon("cross"), "It did not happen"), h("span.spacer"), this.reassignButton()),
    ] : [h("p.dim", null, barred), this.reassignButton() && [h("div.fields", null, this.reason), h("div.actions", null, this.reassignButton())]]);
  }

  // The verdict says all that there is to say of the call.
  end() {
    this.ended = this.settled;
  }

  settle({ answer }) {
    if (this.settled) return;
    this.settled = true;
    this.#advice.remove();
    const by = answer?.by ? `, says ${witnesses[answer.by] ?? answer.by}` : "";
    if (!answer) this.conclude("warn", "alert", "Never settled, as its session ended");
    else this.conclude(answer.happened ? "good" : "neutral", answer.happened ? "check" : "cross", `${answer.happened ? "It happened" : "It did not happen"}${by}`, answer.at, answer.reason);
  }

  #answer(happened) {
    const text = this.#result.value.trim();
    if (text && !happened) return this.error.show({ message: "a call that did not happen has no result; clear that box first" });
    return this.send("answer", JSON.stringify({ kind: "doubt", happened, result: text ? { content: [{ type: "text", text }] } : undefined, ...this.signature() }));
  }
}
