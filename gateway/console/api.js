import { remember } from "./dom.js";
import { parse } from "./json.js";

// caller is the name that the page shows. The gateway does nothing for a page whose cookie another tab has replaced.
// The drafts stay the last caller's while the page asks who is signed in.
let caller = "", drafter = "";
export const setCaller = (name) => (drafter = (caller = name) || drafter);

// draft keeps or returns what the caller has typed and not sent, through a reload or a new sign-in.
export const draft = (name, text) => remember("sessionStorage", `draft:${drafter}:${name}`, text);

// A Problem is a refusal by the gateway, or with a status of 0 its absence.
export class Problem extends Error {
  constructor(details) {
    super(details.detail);
    Object.assign(this, details, { code: details.type?.replace("urn:perdure:", "") });
  }
}

const escape = encodeURIComponent;
export const sessionPath = (id) => `v1/sessions/${escape(id)}`;
export const callbackPath = (sessionID, id) => `${sessionPath(sessionID)}/callbacks/${escape(id)}`;
export const sessionLink = (id) => `#/sessions/${escape(id)}`;
// The address may end in a query, which is the search of the list.
export const place = () => location.hash.split("?")[0];
export const approvalLink = (callback) => `#/approvals/${escape(callback.session_id)}/${escape(callback.id)}`;

export async function request(method, path, { body, headers, signal } = {}) {
  let response, text;
  try {
    response = await fetch(path, { method, body, signal, headers: { "Content-Type": "application/json", "Perdure-Caller": escape(caller), ...headers } });
    text = await response.text();
  } catch {
    throw new Problem({ status: 0, detail: "the gateway cannot be reached" });
  }
  if (response.ok) {
    dispatchEvent(new Event("reached"));
    return text ? parse(text) : null;
  }
  if (response.status === 401 && path.startsWith("v1/")) dispatchEvent(new Event("signedout"));
  const ours = response.headers.get("Content-Type") === "application/problem+json";
  const problem = new Problem(ours ? parse(text) : { status: response.status, detail: `the gateway cannot be reached (${response.status})` });
  if (problem.code === "other_caller") dispatchEvent(new Event("signedout"));
  throw problem;
}

export const get = (path, signal) => request("GET", path, { signal });

export const newKey = () => crypto.getRandomValues(new BigUint64Array(2)).join("-");

// poster returns a function that posts, and that uses the same key for as long
// as it repeats a request that failed. Trying again is then always safe.
export function poster() {
  let last, key;
  return async (path, body = "{}") => {
    if (last !== path + body) [last, key] = [path + body, newKey()];
    const reply = await request("POST", path, { body, headers: { "Idempotency-Key": key } });
    last = undefined;
    return reply;
  };
}

// pages reads the first few pages of a list.
export async function pages(path, filters, count, signal) {
  const query = new URLSearchParams(Object.entries(filters).filter(([, value]) => value));
  const items = [];
  let next;
  do {
    if (next) query.set("after", next);
    const page = await get(`${path}?${query}`, signal);
    items.push(...page.items);
    next = page.next;
  } while (next && --count > 0);
  return { items, more: Boolean(next) };
}

// poll runs a task now, every so often while the page is in view, and when the function that it returns is called.
export function poll(signal, every, task) {
  let timer, running, again;
  async function run() {
    clearTimeout(timer);
    if (signal.aborted || (again = running)) return;
    running = true;
    const began = Date.now();
    await task().finally(() => (running = false));
    // A slow list is asked for less often, so that open tabs cannot keep a server busy.
    if (again) run();
    else if (!document.hidden) timer = setTimeout(run, Math.min(60_000, Math.max(every, 4 * (Date.now() - began))));
  }
  document.addEventListener("visibilitychange", () => document.hidden || run(), { signal });
  queueMicrotask(run);
  return run;
}

// follow gives each of a session's events to onEvent once, through any outage, until it is aborted or the session ends.
export function follow(sessionID, signal, onEvent, onTrouble) {
  let source, timer, cursor = "", ended = false;
  function close() {
    clearTimeout(timer);
    source?.close();
  }
  function open() {
    close();
    // A browser has only six connections to a host, so a hidden tab gives its own up.
    if (ended || signal.aborted || (document.hidden && cursor)) return;
    source = new EventSource(`${sessionPath(sessionID)}/events?after=${cursor}`);
    source.onopen = () => {
      onTrouble("");
      dispatchEvent(new Event("reached"));
    };
    source.onmessage = ({ data }) => {
      const event = parse(data);
      cursor = event.id;
      if ((ended = Boolean(event.termination))) close();
      onEvent(event);
    };
    source.onerror = () => {
      onTrouble("Connection lost. Reconnecting… The session is not affected.");
      // An EventSource comes back by itself after a lost connection, but not after a refusal, such as a proxy's 502.
      if (source.readyState !== EventSource.CLOSED) return;
      timer = setTimeout(open, 2000);
    };
  }
  document.addEventListener("visibilitychange", open, { signal });
  signal.addEventListener("abort", close);
  open();
}
