import { get, request } from "./api.js";
import { Card, once } from "./card.js";
import { button, chip, fill, h, icon } from "./dom.js";
import * as json from "./json.js";
import { ago } from "./time.js";

// returned says why the sign-in failed that led back to this page, if one did. The gateway says so only once.
let returned;

// A ServerSignIn is the card from which a session's owner signs in to MCP servers.
export class ServerSignIn extends Card {
  static fits = (callback) => callback.kind === "sign_in" && callback.sources.every((source) => source.oauth);

  constructor(me, callback, onChange) {
    super(me, callback, onChange);
    this.callback = callback;
    const decline = () => this.send("answer", JSON.stringify({ kind: "sign_in", denied: callback.sources.map(({ id }) => id) }));
    fill(this.controls, h("div.actions", null,
      callback.sources.map((source) => button(".primary.sign-in", once(() => this.#begin(source)), `Sign in to ${json.visible(source.name)}`)),
      button(".danger.decline", once(decline), icon("cross"), "Decline")),
    h("p.dim.hint", null, "Your agents can then act there in your name, in all of your sessions."));
    this.element = h("section.approval", { "aria-label": "Sign-in", tabindex: -1 },
      h("h2", null, json.visible(callback.title)),
      h("div.facts", null, h("div.chips", null, chip("warn", icon("clock"), "Sign-in"), h("span.dim", null, `Asked by ${callback.agent} `, ago(callback.opened_at)))),
      this.error, this.controls);
  }

  watch() {
    (returned ??= get("auth/methods").catch(() => ({}))).then(({ failure }) => failure && !this.settled && this.error.show({ message: failure }));
  }

  update() {}

  end() {}

  settle({ resolution, answer }) {
    if (this.settled) return;
    this.settled = true;
    if (answer?.connected) this.conclude("good", "check", "Signed in", answer.at);
    else if (answer) this.conclude("neutral", "cross", "Declined", answer.at);
    else this.conclude("neutral", "clock", resolution === "expired" ? "Nobody signed in in time" : "Closed, as its turn ended");
  }

  async #begin(source) {
    try {
      await returned;
      const { url } = await request("POST", `${this.path}/sign-in`, { body: JSON.stringify({ source: source.id }) });
      if (url) location.assign(url);
    } catch (error) {
      this.error.show(error);
    }
  }
}
