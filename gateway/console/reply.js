import { chip, fill, grow, h, icon, iconButton } from "./dom.js";
import { markdown, verbatim } from "./markdown.js";
import { clock } from "./time.js";

// A Reply is what the model says, as it arrives. It can be copied, and read as it was written.
export class Reply {
  text = "";
  #entry = null;
  #body = h("div.reply", { "aria-busy": "true" });
  #raw = iconButton("code", "Show as written", () => {
    this.#raw.ariaPressed = String(this.#raw.ariaPressed !== "true");
    this.paint();
  });
  #copy = iconButton("copy", "Copy", () => this.#toClipboard());
  #foot = h("div.foot");
  element = h("div.spoken", null, this.#body, this.#foot);

  complete(entry) {
    [this.#entry, this.text] = [entry, entry.text];
    fill(this.#foot, this.#copy, this.#raw, clock(entry.at), entry.incomplete && chip("neutral", "Cut short"));
  }

  paint() {
    grow(this.#body, this.#raw.ariaPressed === "true" ? [verbatim(this.text)] : markdown(this.text));
    this.#body.ariaBusy = String(!this.#entry);
    this.element.hidden = Boolean(this.#entry) && !this.text;
  }

  async #toClipboard() {
    try {
      await navigator.clipboard.writeText(this.text);
      fill(this.#copy, icon("check"));
      setTimeout(() => fill(this.#copy, icon("copy")), 1500);
    } catch {
      // A page that is not served securely has no clipboard, so the text is selected for its reader to copy.
      this.#raw.ariaPressed = "true";
      this.paint();
      getSelection().selectAllChildren(this.#body);
    }
  }
}
