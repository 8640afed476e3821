import { Card, fold, isOwner, mayAnswer, once } from "./card.js";
import { button, chip, fill, h, icon } from "./dom.js";
import * as json from "./json.js";
import { ago, left } from "./time.js";

const day = 86_400_000;
const endings = { ran: "The call ran.", not_run: "The call did not run.", unknown: "It is unknown whether the call happened." };
const listed = new Intl.ListFormat("en");

// An Approval is the card on which one is answered.
export class Approval extends Card {
  #facts = h("div.facts");
  #arguments = h("div.arguments");
  #note = h("p.note", { role: "status", hidden: true });
  #votes = h("p.votes");
  #editor = h("textarea.code", { "aria-label": "Arguments", spellcheck: "false", autocapitalize: "off", oninput: () => this.#keepEdit() });
  #editing = false;

  constructor(me, callback, onChange) {
    super(me, callback, onChange);
    this.element = h("section.approval", { "aria-label": "Approval", tabindex: -1 },
      h("h2", null, json.visible(callback.title)), this.#facts, this.background.story, this.#note, this.#arguments, this.background.news, this.#votes, this.error, this.controls);
    this.update(callback);
    const kept = this.draft(`edit@${callback.revision ?? 0}`);
    if (kept && mayAnswer(me, callback)) this.#edit(true, kept);
  }

  update({ background, ...callback }) {
    this.inform(background);
    const was = this.callback;
    if (this.settled || JSON.stringify(was) === JSON.stringify(callback) || (callback.revision ?? 0) < (was?.revision ?? 0)) return;
    this.callback = callback;
    if (was && was.revision !== callback.revision) {
      this.#editing = false;
      this.#say("The arguments were edited. Read them again before you answer.");
      this.hold();
    } else if (was?.allows?.length > (callback.allows?.length ?? 0)) {
      this.#say("");
    }
    this.#draw();
  }

  settle({ resolution, answer, at, resolved_at }) {
    if (this.settled) return;
    this.settled = true;
    const allowed = answer?.decision === "allow";
    const people = allowed && !answer.arguments ? [...(this.callback.approved_by ?? []), ...(this.callback.allows ?? []).map(({ by }) => by), answer.by] : [answer?.by];
    const by = people.some(Boolean) ? ` by ${listed.format(new Set(people.filter(Boolean)))}` : "";
    const denied = answer?.by && fold(answer.by) === fold(this.callback.owner) ? "Withdrawn" : "Denied";
    const [tone, name, words] = answer
      ? [allowed ? "good" : "bad", allowed ? "check" : "cross", `${allowed ? (answer.arguments ? "Edited and allowed" : "Allowed") : denied}${by}`]
      : ["neutral", "clock", resolution === "expired" ? "Expired unanswered" : "Closed unanswered, as its turn ended"];
    this.element.classList.toggle("edited", Boolean(answer?.arguments || this.callback.revision));
    this.#editing = false;
    this.#keepEdit();
    this.#draw(answer?.arguments);
    this.#say("");
    this.conclude(tone, name, words, answer?.at ?? at ?? resolved_at, answer?.reason);
    this.end({ outcome: !allowed && "not_run" });
  }

  // end says how the call ended, once it has.
  end({ outcome, is_error }) {
    if (!this.settled || this.ended) return;
    this.ended = Boolean(outcome);
    this.ending.textContent = outcome === "ran" && is_error ? "The call ran, and failed." : (endings[outcome] ?? "The call has not ended yet.");
  }

  #keepEdit() {
    this.draft(`edit@${this.callback.revision ?? 0}`, this.#editing ? this.#editor.value : "");
  }

  #say(text) {
    Object.assign(this.#note, { hidden: !text, textContent: text });
  }

  #draw(input = this.callback.input ?? "{}") {
    const { title, agent, tool = {}, hook, opened_at, deadline, approvers, quorum = 1, allows = [] } = this.callback;
    const marks = tool.annotations ?? {}, requester = this.known?.requester ?? this.callback.owner, earlier = this.callback.approved_by;
    const shown = this.callback.private && isOwner(this.me, this.callback) ? h("p.dim", null, "They are not shown to the session's owner.") : json.show(input);
    fill(this.#facts,
      h("div.chips", null,
        !this.settled && (deadline ? chip("warn", icon("clock"), left(deadline)) : chip("neutral", icon("clock"), "No deadline")),
        marks.read_only ? chip("good", "Read-only") : marks.destructive && chip("bad", "Destructive"),
        marks.open_world && chip("neutral", "Reaches outside"),
        h("span.dim", null, `Asked by ${agent}${hook ? `, through its hook ${hook},` : ""}${requester ? ` for ${requester}` : ""} `, ago(opened_at))),
      h("p", null, title !== `Allow ${tool.id}?` && [h("code", null, tool.id), " "], tool.description));
    if (!this.#editing) fill(this.#arguments, h("h3", null, this.settled ? "Arguments" : "Exactly these arguments will run"), shown);
    this.#votes.hidden = !(approvers || earlier) || this.settled;
    fill(this.#votes, earlier && `Allowed so far by ${listed.format(earlier)}. `, approvers && `Needs ${quorum > 1 ? quorum : "one"} of`, approvers?.map((name) =>
      (allows.some((allow) => fold(allow.by) === fold(name)) ? chip("good", icon("check"), `${name} allowed`) : chip("neutral", name))));
    if (!this.settled) this.#drawControls();
  }

  #drawControls() {
    const { approvers, allows = [], deadline, editable } = this.callback;
    if (!mayAnswer(this.me, this.callback)) {
      const own = isOwner(this.me, this.callback);
      return fill(this.controls, h("p.dim", null, own ? "This is your own request, so someone else must allow it." : "You are not among those who may answer."),
        (own || this.reassignButton()) && [h("div.fields", null, this.reason),
          h("div.actions", null, own && button(".danger.deny", once(() => this.#answer("deny")), icon("cross"), "Withdraw"), this.reassignButton())]);
    }
    const allowedAlready = this.me.name && allows.some((allow) => fold(allow.by) === fold(this.me.name));
    if (allowedAlready) this.#say("Your allow is counted. The call waits for the others.");
    const chosen = this.by.value, typing = document.activeElement === this.reason;
    fill(this.by, approvers?.map((name) => h("option", { selected: name === chosen }, name)));
    fill(this.controls,
      h("div.fields", null, !this.me.name && approvers && this.by, this.reason),
      h("p.dim.hint", null, this.signer(), "If you deny, the agent and the requester read your reason. Otherwise it is a note that only staff see."),
      h("div.actions", null,
        (this.#editing || !allowedAlready) && button(".primary.allow", once(() => this.#answer("allow")), icon("check"), this.#editing ? "Allow as edited" : "Allow"),
        editable?.length !== 0 && button(".edit", () => this.#edit(!this.#editing), this.#editing ? "Discard edit" : [icon("edit"), "Edit"]),
        button(".danger.deny", once(() => this.#answer("deny")), icon("cross"), "Deny"),
        h("span.spacer"), deadline && button(".plain.extend", () => this.#extend(), "Add a day"), this.reassignButton()));
    if (typing) this.reason.focus();
  }

  #edit(editing, text = json.pretty(this.callback.input ?? "{}")) {
    this.#editing = editing;
    this.error.show(null);
    if (editing) {
      this.#editor.value = text;
      this.#editor.rows = Math.min(20, text.split("\n").length + 2);
      const only = this.callback.editable && h("p.dim", null, `Only ${listed.format(this.callback.editable)} may be changed.`);
      fill(this.#arguments, h("h3", null, "Edit the arguments that will run"), this.#editor, only);
    }
    this.#keepEdit();
    this.#draw();
    (editing ? this.#editor : this.controls.querySelector(".edit")).focus();
  }

  #answer(decision) {
    let body = JSON.stringify({ decision, revision: this.callback.revision, ...this.signature() });
    if (decision === "allow" && this.#editing && this.#editor.value !== json.pretty(this.callback.input ?? "{}")) {
      try {
        JSON.parse(this.#editor.value);
      } catch (error) {
        return this.error.show({ message: `the arguments are not JSON: ${error.message}` });
      }
      body = `{"arguments":${this.#editor.value},${body.slice(1)}`;
    }
    return this.send("answer", body);
  }

  #extend() {
    return this.send("extend", JSON.stringify({ deadline: new Date(Date.parse(this.callback.deadline) + day), ...this.signature() }));
  }
}
