// The console's frame: who is signed in, and which page the address names.
import { get, place, request, setCaller } from "./api.js";
import { conversationPage } from "./conversation.js";
import { button, fill, h, icon, iconButton, remember, sentence, state } from "./dom.js";
import { Inbox, approvalPage, inboxHome, inboxList } from "./inbox.js";
import { showKeys } from "./keys.js";
import { manageHome, manageList, managePage } from "./manage.js";
import { newSession } from "./new-session.js";
import { Outbox } from "./outbox.js";
import { sessionList } from "./sessions.js";
import { signInPage } from "./signin.js";

// Each section has a list, a page for one of its items, and a page for none.
const sections = new Map([
  ["sessions", [sessionList, conversationPage, newSession]], ["approvals", [inboxList, approvalPage, inboxHome]], ["manage", [manageList, managePage, manageHome]],
]);

function route() {
  try {
    return place().split("/").slice(1).map(decodeURIComponent);
  } catch {
    return [];
  }
}

function setTheme(theme) {
  document.documentElement.style.colorScheme = theme ?? "";
  remember("localStorage", "theme", theme ?? "");
}

// Switching back to the system's theme follows the system again.
function switchTheme() {
  const other = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  setTheme(remember("localStorage", "theme") === other ? null : other);
}

async function signOut() {
  await request("POST", "auth/sign-out");
  location.reload();
}

// slot returns a function that shows a view in an element, and stops the one before.
function slot(element, signal) {
  let shown, stop;
  return (name, view) => {
    if (name === shown) return false;
    stop?.abort();
    [shown, stop] = [name, new AbortController()];
    return fill(element, view(AbortSignal.any([signal, stop.signal])));
  };
}

function frame(me, signal, switched) {
  const app = { me, inbox: new Inbox(me, signal), outbox: new Outbox(signal) };
  const hasSessions = me.roles.includes("user") || me.roles.includes("operator");
  const badge = h("span.badge"), list = h("nav.list", { "aria-label": "List" }), detail = h("main.page", { tabindex: -1 });
  const tabs = h("nav.tabs", { "aria-label": "Sections" },
    hasSessions && h("a", { href: "#/sessions" }, icon("chat"), "Sessions"), h("a", { href: "#/approvals" }, icon("inbox"), "Approvals", badge),
    hasSessions && h("a", { href: "#/manage" }, icon("tune"), "Manage"));
  const panes = h("div.panes", null, list, detail);
  const [showList, showDetail] = [slot(list, signal), slot(detail, signal)];

  function navigate() {
    const [first, sessionID, callbackID] = route(), wasWriting = document.activeElement.matches(".composer textarea");
    const section = !hasSessions ? "approvals" : sections.has(first) ? first : "sessions";
    const opened = first === section && sessionID && (section !== "approvals" || callbackID);
    for (const tab of tabs.children) tab.ariaCurrent = tab.hash === `#/${section}` ? "page" : null;
    panes.classList.toggle("opened", Boolean(opened) || (first === "new" && hasSessions));
    const [listOf, page, home] = sections.get(section);
    showList(section, (until) => listOf(app, until));
    const moved = showDetail(opened ? place() : section, (until) => (opened ? page(app, until, sessionID, callbackID) : home(app, until)));
    if (first === "new") detail.querySelector("textarea")?.focus();
    else if (moved && opened && !document.activeElement.closest(".list")?.checkVisibility()) {
      // On a phone, the keyboard would cover the conversation.
      ((wasWriting || !matchMedia("(pointer: coarse)").matches) && detail.querySelector(".composer textarea") || detail).focus();
    }
  }

  app.inbox.watch(signal, () => {
    const count = app.inbox.due.length ? `${app.inbox.due.length}${app.inbox.more ? "+" : ""}` : "";
    badge.textContent = count;
    document.title = count ? `(${count}) Perdure` : "Perdure";
  });
  fill(document.body,
    button(".skip", () => detail.focus(), "Skip to the content"),
    h("header.bar", null,
      h("a.brand", { href: "#/", "aria-label": "Perdure" }, h("img", { src: "console/icon.svg", alt: "" }), h("span", null, "Perdure")), tabs,
      h("span.who", { title: me.roles.join(", ") }, me.name),
      h("span.desktop", null, iconButton("keys", "Keyboard shortcuts", showKeys)), iconButton("theme", "Switch between light and dark", switchTheme),
      me.name && iconButton("leave", "Sign out", signOut)),
    switched && h("p.banner.switched", { role: "status" }, `Another sign-in has replaced this page's. You are now ${me.name}, and nothing was sent in the other name.`),
    panes);
  addEventListener("hashchange", navigate, { signal });
  addEventListener("signedout", start, { signal });
  navigate();
}

let running, shownName;

async function start() {
  running?.abort();
  const { signal } = (running = new AbortController());
  try {
    setCaller("");
    const me = await get("v1/me").catch((error) => (error.status === 401 ? null : Promise.reject(error)));
    const switched = me && shownName && shownName !== me.name;
    if (signal.aborted) return;
    setCaller((shownName = me?.name ?? ""));
    if (!me) {
      fill(document.body, await signInPage(start));
      return document.querySelector(".door a, .door input").focus();
    }
    const back = remember("sessionStorage", "return");
    remember("sessionStorage", "return", "");
    if (back) history.replaceState(null, "", back);
    frame(me, signal, switched);
  } catch (error) {
    const refused = error.code === "forbidden";
    fill(document.body, h("main.door", null, state("alert", refused ? "No access" : "The console did not load", sentence(error.message),
      refused ? button("", signOut, "Sign out") : button(".primary", start, "Try again"))));
  }
}

setTheme(remember("localStorage", "theme"));
start();
