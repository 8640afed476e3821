import { draft } from "./api.js";
import { alertLine, button, chip, fill, h, icon, redraw, sentence } from "./dom.js";

// composer returns the box in which a message is written, and the list of those on their way.
// Send takes the text at once, or throws. The box is never locked, so no key that is typed next is lost.
export function composer({ outbox }, signal, name, send, ...extras) {
  const error = alertLine(), underway = h("div.underway");
  const submit = h("button.primary", { type: "submit" });
  const input = h("textarea", { rows: 1, "aria-label": "Message", oninput: changed, onkeydown: pressed }, draft(name));

  function changed() {
    draft(name, input.value);
    submit.disabled = !input.value.trim();
  }
  function pressed(event) {
    // A phone's keyboard has no Shift+Enter.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
    submitted(event);
  }
  function submitted(event) {
    event.preventDefault();
    if (submit.disabled) return;
    try {
      send(input.value);
      input.value = "";
      error.show(null);
    } catch (failure) {
      error.show(failure);
    }
    changed();
    input.focus();
  }

  function edit(message) {
    input.value = [...outbox.withdraw(message).map(({ fields }) => fields.text), input.value].filter(Boolean).join("\n");
    error.show(null);
    changed();
    input.focus();
  }
  // One that is not confirmed may have arrived, so it is not offered for sending anew.
  function standing(message) {
    const discard = (label) => button(".discard", () => outbox.withdraw(message), label);
    if (message.refused) return [chip("bad", "Not sent"), sentence(message.trouble), button(".reword", () => edit(message), "Edit"), discard("Discard")];
    if (message.queued) return [chip("warn", "Queued"), "It is stored, and waits for a worker."];
    return message.trouble ? [chip("warn", "Not confirmed"), `${sentence(message.trouble)} The console keeps trying.`, discard("Stop trying")] : chip("live", "Sending");
  }
  const draw = () => redraw(underway, outbox.waiting(name).map((message) =>
    h("div.unsent", { "data-key": message.key }, h("p.verbatim", null, message.fields.text), h("p.standing", { role: "status" }, standing(message)))));
  outbox.addEventListener("change", draw, { signal });

  input.selectionStart = input.value.length;
  changed();
  draw();
  return {
    element: h("form.composer", { onsubmit: submitted }, error, h("div.box", null, input, extras, submit)),
    underway,
    label(action, placeholder) {
      fill(submit, icon("send"), h("span", null, action));
      input.placeholder = placeholder;
    },
  };
}
