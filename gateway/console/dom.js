// Everything on the page is built here, from nodes. No string is ever parsed as markup.

// h makes an element. A property that starts with "on" is a listener, and one that is null or false is left out.
export function h(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(properties ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

// fill replaces an element's children, skipping the empty ones.
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

const shapes = {
  alert: "M12 8v5m0 3.5v.01M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0",
  back: "M15 5l-7 7 7 7",
  chat: "M4 6a2 2 0 0 1 2-2h12a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2h-7l-4 4v-4H6a2 2 0 0 1-2-2z",
  check: "M5 12.5l4.5 4.5L19 7",
  clock: "M12 7v5l3 2m6-2a9 9 0 1 1-18 0 9 9 0 0 1 18 0",
  code: "M9 8l-4 4 4 4m6-8l4 4-4 4",
  copy: "M9 9h11v11H9zM15 9V4H4v11h5",
  cross: "M6 6l12 12M18 6L6 18",
  down: "M12 5v14m-6-6l6 6 6-6",
  edit: "M4 20l1-4L16 5l3 3L8 19zM14 7l3 3",
  fork: "M12 21v-8M12 13L6 7V3m6 10l6-6V3",
  inbox: "M4 13l2.5-8h11l2.5 8v6H4zM4 13h5a3 3 0 0 0 6 0h5",
  keys: "M3 6h18v12H3zM7 10v.01M12 10v.01M17 10v.01M8 14h8",
  leave: "M10 5H5v14h5m5-11l4 4-4 4m4-4H9",
  more: "M4 12a1 1 0 1 0 2 0 1 1 0 0 0-2 0m7 0a1 1 0 1 0 2 0 1 1 0 0 0-2 0m7 0a1 1 0 1 0 2 0 1 1 0 0 0-2 0",
  next: "M9 5l7 7-7 7",
  out: "M14 5h5v5m0-5l-8 8m7 1v5H5V6h5",
  plus: "M12 5v14M5 12h14",
  search: "M20 20l-4.5-4.5M17 11a6 6 0 1 1-12 0 6 6 0 0 1 12 0",
  send: "M12 19V5m-6 6l6-6 6 6",
  stop: "M7 5h10a2 2 0 0 1 2 2v10a2 2 0 0 1-2 2H7a2 2 0 0 1-2-2V7a2 2 0 0 1 2-2",
  tune: "M4 7h9m4 0h3M4 17h3m4 0h9M15 5v4M9 15v4",
  theme: "M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0M12 3v18m0-12l4.5-4.5M12 14.5l7.5-7.5M12 20l8.5-8.5",
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", shapes[name]);
  svg.append(path);
  return svg;
}

export const button = (classes, onclick, ...children) => h(`button${classes}`, { type: "button", onclick }, children);

export const iconButton = (name, label, onclick) => h("button.plain", { type: "button", onclick, title: label, "aria-label": label }, icon(name));

// A note stands out in a conversation.
export const note = (tone, name, ...words) => h(`p.notice.${tone}`, null, icon(name), h("span", null, words));

export const chip = (tone, ...children) => h(`span.chip.${tone}`, null, children);

export const backLink = (href, label) => h("a.button.plain.back", { href, "aria-label": label }, icon("back"));

// state fills a pane that has nothing else to show.
export const state = (name, title, text, ...actions) =>
  h("div.state", null, h(name === "alert" ? "div.emblem.bad" : "div.emblem.live", null, icon(name)), h("h2", null, title), h("p", null, text), actions);

export const loading = () => h("div.skeleton", { role: "status", "aria-label": "Loading" }, [1, 2, 3].map(() => h("div")));

// A tool's id keeps its letter case.
export const sentence = (text) => text.replace(/^\p{Ll}(?!\w*\.\w)/u, (first) => first.toUpperCase()) + (/[.!?]$/.test(text) ? "" : ".");

// That the gateway could not be reached is over once it has been.
addEventListener("reached", () => document.querySelectorAll(".error.passing").forEach((line) => line.show(null)));

// An alert is a line for an error, hidden while there is none.
export function alertLine() {
  const element = h("p.error", { role: "alert", hidden: true });
  return Object.assign(element, {
    show(error) {
      element.hidden = !error;
      element.classList.toggle("passing", Boolean(error && error.status !== undefined && (!error.code || error.code === "unavailable")));
      element.textContent = error ? sentence(error.message) : "";
    },
    // reporting returns a listener that does some work, and shows its failure here.
    reporting: (work) => () => (element.show(null), work().catch(element.show)),
  });
}

// dialog shows a modal, and resolves to whether its action was chosen.
export function dialog(title, body, action, tone = ".danger") {
  const element = h("dialog", { "aria-label": title }, h("h2", null, title), body,
    h("div.actions", null,
      button("", () => element.close(), action ? "Cancel" : "Close"),
      action && button(tone, () => element.close("yes"), action)));
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing || !event.target.matches("input")) return;
    event.preventDefault(); // or it would press the button that gets the focus back
    element.close("yes");
  });
  document.body.append(element);
  element.showModal();
  return new Promise((resolve) => element.addEventListener("close", () => {
    element.remove();
    resolve(element.returnValue === "yes");
  }));
}

// redraw replaces a list's content only if it differs, and keeps the focus on the same link.
export function redraw(element, ...children) {
  const fresh = fill(element.cloneNode(), children);
  if (fresh.isEqualNode(element)) return;
  const focused = element.contains(document.activeElement) && document.activeElement.getAttribute("href");
  fill(element, [...fresh.childNodes]);
  [...element.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus();
}

// grow makes an element's children like the fresh ones, and touches only what differs.
// Text that has grown is appended to, so a selection, a scroll and a press all stay.
export function grow(element, fresh) {
  fresh.forEach((node, i) => {
    const old = element.childNodes[i];
    if (!old) element.append(node);
    else if (old instanceof Text && node instanceof Text) {
      let same = 0;
      while (same < old.length && old.data[same] === node.data[same]) same++;
      old.replaceData(same, old.length - same, node.data.slice(same));
    } else if (old.cloneNode().isEqualNode(node.cloneNode())) old.isEqualNode(node) || grow(old, [...node.childNodes]);
    else old.replaceWith(node);
  });
  while (element.childNodes.length > fresh.length) element.lastChild.remove();
}

// Some browsers refuse storage; the console then only forgets more.
export function remember(storage, key, value) {
  try {
    if (value === undefined) return window[storage].getItem(`perdure:${key}`);
    if (value) window[storage].setItem(`perdure:${key}`, value);
    else window[storage].removeItem(`perdure:${key}`);
  } catch {}
  return null;
}
