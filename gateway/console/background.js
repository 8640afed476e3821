import { fill, h } from "./dom.js";
import * as json from "./json.js";
import { ago, when } from "./time.js";

const quoted = (label, text, at) => text && h("div.quote", null, h("h3", null, label, at && [" · ", ago(at)]), h("p.verbatim", null, json.visibleLines(text)));

const saysWhat = ({ decision, happened, text }) => ({ allow: "An allow", deny: "A denial" })[decision] ?? (text ? "An answer" : happened ? "“It happened”" : "“It did not happen”");

function balance({ name, left, max, currency, calls_left, max_calls, until, beyond }) {
  const parts = [max && [left, "of", max, currency].filter(Boolean).join(" "), max_calls && `${calls_left} of ${max_calls} calls`].filter(Boolean);
  return h(beyond ? "p.note.mandate" : "p.dim.mandate", null, beyond && h("strong", null, "To allow this goes beyond a mandate. "),
    json.visible(`The mandate “${name}” has ${parts.join(" and ")} left until ${when(until)}.`));
}

// A Background shows what led to a callback, and what has happened since.
export class Background {
  // story goes above the arguments, and news below them, next to the buttons.
  story = h("div.story", { hidden: true });
  news = h("div.news", { hidden: true });
  #shown = "";

  // show reports whether something has been written since it last showed any.
  show(background, settled) {
    const { requester, request = [], task, last_words, since = [], edits = [], queued = [], mandates = [] } = background;
    const [was, now] = [this.#shown, JSON.stringify([background, settled])];
    if (was === now) return false;
    this.#shown = now;
    fill(this.story, request.map(({ by, text, at }) => quoted(`${by ?? requester ?? "The user"} wrote`, text, at)),
      quoted("The subagent's task", task), quoted("The agent last said", last_words));
    fill(this.news, !settled && mandates.map(balance),
      since.map(({ by, text, at }) => h("div.note.since", { role: "status" }, quoted(`Since the call, ${by ?? requester ?? "the user"} wrote`, text, at))),
      edits.map(({ by, at, reason, before }, i) => h("div.quote.edit-made", null,
        h("h3", null, `Edited by ${by ?? "an approver"} · `, ago(at)), reason && h("q", null, reason),
        h("p.dim", null, i === 0 ? "The original arguments" : "The arguments before that"), json.show(before))),
      !settled && queued.map((answer, i) => h("p.note.queued", { role: "status" },
        h("strong", null, `${saysWhat(answer)}${answer.by ? ` by ${answer.by}` : ""} is queued. `), i ? "It comes after those above." : "It waits for a worker, and counts before any later answer.")));
    for (const part of [this.story, this.news]) part.hidden = !part.hasChildNodes();
    return Boolean(was) && since.length > (JSON.parse(was)[0].since ?? []).length;
  }
}
