import { Card, fold, mayAnswer, once } from "./card.js";
import { button, chip, fill, h, icon } from "./dom.js";
import * as json from "./json.js";
import { ago, left } from "./time.js";

// afterEdit keeps a click that was meant for the old arguments from landing on the new ones.
const afterEdit = 1500;
const day = 86_400_000;

// An Approval is the card on which one is answered.
export class Approval extends Card {
  #facts = h("div.facts");
  #arguments = h("div.arguments");
  #note = h("p.note", { role: "status", hidden: true });
  #votes = h("p.votes");
  #editor = h("textarea.code", { "aria-label": "Arguments", spellcheck: "false", autocapitalize: "off" });
  #editing = false;

  constructor(me, callback, onChange) {
    super(me, onChange);
    this.element = h("section.approval", { "aria-label": "Approval", tabindex: -1 },
      h("h2", null, json.visible(callback.title)), this.#facts, this.#note, this.#arguments, this.#votes, this.error, this.controls);
    this.update(callback);
  }

  update(callback) {
    const was = this.callback;
    if (this.settled || JSON.stringify(was) === JSON.stringify(callback) || (callback.revision ?? 0) < (was?.revision ?? 0)) return;
    this.callback = callback;
    if (was && was.revision !== callback.revision) {
      this.#editing = false;
      this.#say("The arguments were edited. Read them again before you answer.");
      this.controls.inert = true;
      setTimeout(() => (this.controls.inert = false), afterEdit);
    }
    this.#draw();
  }

  settle({ resolution, answer }) {
    if (this.settled) return;
    this.settled = true;
    const allowed = answer?.decision === "allow";
    const [tone, name, words] = answer
      ? [allowed ? "good" : "bad", allowed ? "check" : "cross", `${allowed ? (answer.arguments ? "Edited and allowed" : "Allowed") : "Denied"}${answer.by ? ` by ${answer.by}` : ""}`]
      : ["neutral", "clock", resolution === "expired" ? "Expired unanswered, so the call did not run" : "Closed unanswered, as its turn ended"];
    this.element.classList.toggle("edited", Boolean(answer?.arguments || this.callback.revision));
    this.#editing = false;
    this.#draw(answer?.arguments);
    this.#say("");
    this.conclude(tone, name, words, answer?.reason);
  }

  #say(text) {
    Object.assign(this.#note, { hidden: !text, textContent: text });
  }

  #draw(input = this.callback.input ?? "{}") {
    const { title, agent, tool = {}, hook, opened_at, deadline, approvers, quorum = 1, allows = [] } = this.callback;
    const marks = tool.annotations ?? {};
    fill(this.#facts,
      h("div.chips", null,
        !this.settled && (deadline ? chip("warn", icon("clock"), left(deadline)) : chip("neutral", icon("clock"), "No deadline")),
        marks.read_only ? chip("good", "Read-only") : marks.destructive && chip("bad", "Destructive"),
        marks.open_world && chip("neutral", "Reaches outside"),
        h("span.dim", null, `Asked by ${agent}${hook ? `, through its hook ${hook},` : ""} `, ago(opened_at))),
      h("p", null, title !== `Allow ${tool.id}?` && [h("code", null, tool.id), " "], tool.description));
    if (!this.#editing) fill(this.#arguments, h("h3", null, this.settled ? "Arguments" : "Exactly these arguments will run"), json.show(input));
    this.#votes.hidden = !approvers || this.settled;
    fill(this.#votes, `Needs ${quorum > 1 ? quorum : "one"} of`, approvers?.map((name) =>
      (allows.some((allow) => fold(allow.by) === fold(name)) ? chip("good", icon("check"), `${name} allowed`) : chip("neutral", name))));
    if (!this.settled) this.#drawControls();
  }

  #drawControls() {
    const { approvers, allows = [], deadline } = this.callback;
    if (!mayAnswer(this.me, this.callback)) return fill(this.controls, h("p.dim", null, "You are not among those who may answer."));
    const allowedAlready = this.me.name && allows.some((allow) => fold(allow.by) === fold(this.me.name));
    if (allowedAlready) this.#say("Your allow is counted. The call waits for the others.");
    const chosen = this.by.value, typing = document.activeElement === this.reason;
    fill(this.by, approvers?.map((name) => h("option", { selected: name === chosen }, name)));
    fill(this.controls,
      h("div.fields", null, !this.me.name && approvers && this.by, this.reason),
      h("div.actions", null,
        (this.#editing || !allowedAlready) && button(".primary.allow", once(() => this.#answer("allow")), icon("check"), this.#editing ? "Allow as edited" : "Allow"),
        button(".edit", () => this.#edit(!this.#editing), this.#editing ? "Discard edit" : [icon("edit"), "Edit"]),
        button(".danger.deny", once(() => this.#answer("deny")), icon("cross"), "Deny"),
        deadline && button(".plain.extend", () => this.#extend(), "Add a day")));
    if (typing) this.reason.focus();
  }

  #edit(editing) {
    this.#editing = editing;
    this.error.show(null);
    if (editing) {
      this.#editor.value = json.pretty(this.callback.input ?? "{}");
      this.#editor.rows = Math.min(20, this.#editor.value.split("\n").length + 2);
      fill(this.#arguments, h("h3", null, "Edit the arguments that will run"), this.#editor);
    }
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
