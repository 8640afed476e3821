import { draft } from "./api.js";
import { alertLine, fill, h, icon } from "./dom.js";

// composer returns the box in which a message is written. A draft outlasts a reload and a failed send.
export function composer(name, send, ...extras) {
  const error = alertLine();
  const submit = h("button.primary", { type: "submit" });
  const input = h("textarea", { rows: 1, "aria-label": "Message", oninput: changed, onkeydown: pressed }, draft(name));
  let sending = false;

  function changed() {
    draft(name, input.value);
    submit.disabled = sending || !input.value.trim();
  }
  function pressed(event) {
    // A phone's keyboard has no Shift+Enter.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
    submitted(event);
  }
  async function submitted(event) {
    event.preventDefault();
    if (submit.disabled) return;
    input.readOnly = sending = true;
    error.show(null);
    changed();
    try {
      await send(input.value);
      input.value = "";
    } catch (failure) {
      error.show(failure);
    }
    input.readOnly = sending = false;
    changed();
  }

  changed();
  return {
    element: h("form.composer", { onsubmit: submitted }, error, h("div.box", null, input, extras, submit)),
    label(action, placeholder) {
      fill(submit, icon("send"), h("span", null, action));
      input.placeholder = placeholder;
    },
  };
}
