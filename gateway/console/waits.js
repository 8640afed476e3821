// What a turn waits for that takes no answer, and an operator's ways to end that.
import { poster, sessionPath } from "./api.js";
import { alertLine, button, dialog, h, icon, sentence } from "./dom.js";
import { visible } from "./json.js";
import { when } from "./time.js";

export const waitNames = { hold: "Held", pause: "Paused", sleep: "Sleeping", event: "Awaiting an event", tasks: "Awaiting tasks" };

export const rootOf = (sessionID) => sessionID.replace(/~[0-9a-f]{16}$/, "");

export function waitWords({ kind, key, title, until }, own = true) {
  const end = until ? ` until ${when(until)}` : "";
  if (kind === "pause" && key === "limit") return [h("strong", null, `${own ? "In line" : "A subagent is in line"} for the model. `), sentence(title)];
  if (kind === "pause") return [h("strong", null, `${own ? "Paused" : "A subagent is paused"} for the ${key}. `), sentence(title), ` It is tried again${end}.`];
  if (kind === "sleep") return `${own ? "Sleeping" : "A subagent is sleeping"}${end}.`;
  if (kind === "hold") return sentence(title);
  return `${own ? "Waiting" : "A subagent is waiting"} for ${visible(title)}${end && `,${end}`}.`;
}

export function waitNotice(me, wait, own) {
  const chosen = ["sleep", "event", "tasks"].includes(wait.kind), path = sessionPath(rootOf(wait.session_id)), post = poster(), error = alertLine();
  const name = h("select", { name: "name" }, wait.names?.map((one) => h("option", null, one))), subject = h("input", { name: "subject", value: wait.key, autocomplete: "off" });
  const payload = h("textarea.code", { name: "payload", rows: 4, spellcheck: "false" }, "{}");
  async function sendEvent() {
    const form = h("div.stacked", null, h("label", null, "Name", name), h("label", null, "Subject", subject), h("label", null, "Payload, as JSON", payload));
    if (!(await dialog("Send an event", form, "Send", ".primary"))) return;
    const text = payload.value.trim() || "null";
    try {
      JSON.parse(text);
    } catch {
      throw new Error("the payload is not JSON, so nothing was sent");
    }
    // The text goes as it was typed, so that no number is rounded.
    await post(`${path}/events`, `{"name":${JSON.stringify(name.value)},"subject":${JSON.stringify(subject.value)},"payload":${text}}`);
  }
  const controls = me.roles.includes("operator") && chosen && wait.kind !== "tasks" && h("span.actions", null,
    wait.kind === "event" && button(".send-event", error.reporting(sendEvent), "Send the event…"),
    button(".wake", error.reporting(() => post(`${path}/wake`, JSON.stringify({ wait_id: wait.id }))), "Wake now"));
  return h("div.stacked", null, h(`p.notice.wait.${chosen ? "neutral" : "warn"}`, { role: "status" }, icon("clock"), h("span", null, waitWords(wait, own)), controls), error);
}
