// A tool's arguments stay text from end to end. Parsed, a long number would be
// rounded and keys reordered, and an approver would not see what will run.
import { h } from "./dom.js";

const token = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\]:,]|[^\s{}[\]:,"]+/g;
const verbatim = new Set(['"input"', '"arguments"', '"structured_content"', '"edited_arguments"', '"before"', '"after"', '"payload"']);
const decimals = new Set(['"amount"', '"at_least"', '"left"', '"max"']);
const nesting = (text) => ({ "{": 1, "[": 1, "}": -1, "]": -1 })[text.length === 1 ? text : ""] ?? 0;

// parse is JSON.parse, but leaves the verbatim fields, and sums of money, as their source.
export function parse(source) {
  let out = "", copied = 0, start = -1, depth = 0, key = "", before = "";
  for (const { 0: text, index } of source.matchAll(token)) {
    // The input of a usage is a count.
    if (start < 0 && before === ":" && (/^\d/.test(text) ? decimals.has(key) || (verbatim.has(key) && key !== '"input"') : verbatim.has(key))) start = index;
    if (start >= 0 && (depth += nesting(text)) === 0) {
      out += source.slice(copied, start) + JSON.stringify(source.slice(start, index + text.length));
      [copied, start] = [index + text.length, -1];
    }
    [key, before] = [before, text];
  }
  return JSON.parse(out + source.slice(copied));
}

// visible spells out the characters that could hide or reorder text.
export const visible = (text) => text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu, (found) =>
  found.split("").map((unit) => "\\u" + unit.charCodeAt(0).toString(16).padStart(4, "0")).join(""));

// visibleLines does so too, but keeps the line breaks.
export const visibleLines = (text) => text.split("\n").map(visible).join("\n");

const spelled = (text) => (text[0] === '"' ? visible(JSON.stringify(JSON.parse(text))) : text);

// lines lays JSON out as a depth and tokens for each line.
function lines(source) {
  const all = [];
  let depth = 0, before = "";
  for (const [text] of source.matchAll(token)) {
    const opened = nesting(before) > 0, closes = nesting(text) < 0;
    depth += Number(opened) - Number(closes);
    if (!before || before === "," || opened !== closes) all.push({ depth, tokens: [] });
    all.at(-1).tokens.push(text === ":" ? ": " : spelled(text));
    before = text;
  }
  return all;
}

export const pretty = (source) => lines(source).map((line) => "  ".repeat(line.depth) + line.tokens.join("")).join("\n");

export const brief = (source) => (source.length > 10_000 ? "" : pretty(source).replace(/\n */g, " ").replace(/^\{ ?| ?\}$/g, "").slice(0, 200));

export function show(source) {
  if (source.length > 100_000) return h("pre.code", { tabindex: 0 }, pretty(source));
  return h("div.code", null, lines(source).map(({ depth, tokens }) => {
    const line = h("div.line", null, tokens.map((text, i) => {
      if (/^[{}[\]:,]/.test(text)) return h("span.mark", null, text);
      return h(tokens[i + 1] === ": " ? "span.key" : text[0] === '"' ? "span" : "span.number", null, text);
    }));
    line.style.setProperty("--depth", Math.min(depth, 10));
    return line;
  }));
}
