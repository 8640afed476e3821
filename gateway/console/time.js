import { h } from "./dom.js";

const units = [["d", 86_400], ["h", 3600], ["min", 60], ["s", 1]];

function span(seconds, parts) {
  const first = units.findIndex(([, size]) => seconds >= size);
  return units.slice(first, first + parts || undefined).flatMap(([name, size]) => {
    const count = Math.floor(seconds / size);
    seconds %= size;
    return count ? `${count} ${name}` : [];
  }).join(" ");
}

function update(element) {
  const ahead = (Date.parse(element.dateTime) - Date.now()) / 1000;
  let text = ahead > -60 ? "just now" : `${span(-ahead, 1)} ago`;
  if (element.classList.contains("left")) {
    text = ahead < 1 ? "time is up" : `${span(ahead, ahead >= 600 && ahead < 3600 ? 1 : 2)} left`;
    element.classList.toggle("urgent", ahead < 600);
  }
  if (element.textContent !== text) element.textContent = text;
  return element;
}

const live = (selector) => (at) => update(h(selector, { datetime: at, title: new Date(at).toLocaleString() }));

export const ago = live("time");
export const left = live("time.left");

export const when = (at) => new Date(at).toLocaleString([], { weekday: "short", year: "numeric", month: "short", day: "numeric", hour: "numeric", minute: "2-digit", second: "2-digit" });

export const duration = (seconds) => span(seconds, units.length);

// clock shows when something was said. An entry of the first release has no time.
export function clock(at) {
  const date = new Date(at), today = date.toDateString() === new Date().toDateString();
  return at && h("time.clock", { datetime: at, title: date.toLocaleString() }, date.toLocaleString([], { dateStyle: today ? undefined : "medium", timeStyle: "short" }));
}

setInterval(() => document.querySelectorAll("time:not(.clock)").forEach(update), 1000);
