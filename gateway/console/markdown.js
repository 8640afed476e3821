// The Markdown that models write, as nodes. HTML stays text, and an image is never loaded.
import { h } from "./dom.js";

const deepest = 8;
const longest = 200_000;

export const markdown = (text) => (text.length > longest ? h("p.verbatim", null, text) : blocks(text.split(/\r?\n/), 0));

const fence = /^ {0,3}(`{3,}|~{3,})/;
const heading = /^ {0,3}(#{1,6}) (.*)/;
const rule = /^ {0,3}(?:-{3,}|\*{3,}|_{3,}) *$/;
const quote = /^ {0,3}> ?/;
const bullet = /^( {0,3})(?:[-*+]|(\d{1,9})[.)]) /;
const cells = (line) => line.trim().replace(/^\||\|$/g, "").split(/(?<!\\)\|/).map((cell) => cell.trim());
const isDivider = (line = "") => line.includes("|") && cells(line).every((cell) => /^:?-+:?$/.test(cell));

function blocks(lines, depth) {
  if (depth > deepest) return [h("p.verbatim", null, lines.join("\n"))];
  const nodes = [];
  let at = 0, found;
  const isTable = () => lines[at].includes("|") && isDivider(lines[at + 1]);
  function take(belongs) {
    const first = at;
    while (at < lines.length && belongs(lines[at])) at++;
    return lines.slice(first, at);
  }

  function list([, indent, start]) {
    const items = [];
    const isInside = (line = "") => line.startsWith(`${indent}  `);
    while ((found = bullet.exec(lines[at] ?? "")) && !found[2] === !start) {
      const margin = new RegExp(`^ {0,${found[0].length}}`);
      const first = lines[at++].slice(found[0].length);
      const rest = take((line) => isInside(line) || !line.trim()).map((line) => line.replace(margin, ""));
      items.push(h("li", null, blocks([first, ...rest], depth + 1)));
    }
    return h(start ? "ol" : "ul", { start }, items);
  }

  function table() {
    const [head, divider] = [cells(lines[at++]).slice(0, 64), cells(lines[at++])];
    const row = (tag, texts) => h("tr", null, texts.slice(0, head.length).map((text, i) =>
      h(/^-+:$/.test(divider[i] ?? "") ? `${tag}.right` : tag, null, inline(text))));
    const body = take((line) => line.includes("|")).map((line) => row("td", cells(line)));
    return h("div.scrolls", { tabindex: 0 }, h("table", null, h("thead", null, row("th", head)), h("tbody", null, body)));
  }

  while (at < lines.length) {
    const line = lines[at];
    if (!line.trim()) {
      at++;
    } else if ((found = fence.exec(line))) {
      at++;
      nodes.push(h("pre.code", null, take((inner) => !inner.trim().startsWith(found[1])).join("\n")));
      at++;
    } else if ((found = heading.exec(line))) {
      at++;
      nodes.push(h(`h${Math.min(6, found[1].length + 2)}`, null, inline(found[2])));
    } else if (rule.test(line)) {
      at++;
      nodes.push(h("hr"));
    } else if (quote.test(line)) {
      nodes.push(h("blockquote", null, blocks(take((inner) => quote.test(inner)).map((inner) => inner.replace(quote, "")), depth + 1)));
    } else if ((found = bullet.exec(line))) {
      nodes.push(list(found));
    } else if (isTable()) {
      nodes.push(table());
    } else {
      at++;
      const rest = take((inner) => inner.trim() && !isTable() && ![fence, heading, rule, quote, bullet].some((start) => start.test(inner)));
      nodes.push(h("p.verbatim", null, inline([line, ...rest].join("\n"))));
    }
  }
  return nodes;
}

// Every repetition is bounded, so that no text takes long to read.
const span = new RegExp([
  /\\(?<escaped>[!-/:-@[-`{-~])/,
  /(?<ticks>`{1,2})(?<code>[^`].{0,500}?)\k<ticks>/,
  /(?<image>!?)\[(?<label>[^[\]\n]{0,300})\]\((?<target>(?:[^\s()]|\([^\s()]{0,100}\)){1,2000})(?: "[^"\n]{0,300}")?\)/,
  /(?<bare>https?:\/\/[^\s<>"]{0,2000}[^\s<>".,;:!?)*_'])/,
  /\*\*(?<strong>\S(?:.{0,500}?\S)??)\*\*(?!\*)/,
  /~~(?<struck>\S(?:.{0,500}?\S)??)~~/,
  /\*(?<starred>[^\s*](?:[^*\n]{0,500}[^\s*])?)\*/,
  /(?<!\w)_(?<lined>[^\s_](?:[^_\n]{0,500}[^\s_])?)_(?!\w)/,
].map((part) => part.source).join("|"), "g");

function inline(text, depth = 0) {
  if (depth > deepest) return [text];
  const nodes = [];
  let copied = 0;
  for (const { 0: whole, index, groups } of text.matchAll(span)) {
    nodes.push(text.slice(copied, index), styled(groups, depth + 1) ?? whole);
    copied = index + whole.length;
  }
  return [nodes, text.slice(copied)];
}

function styled({ escaped, code, image, label, target, bare, strong, struck, starred, lined }, depth) {
  if (escaped) return escaped;
  if (code) return h("code", null, code);
  if (image) return h("span.chip.neutral", { title: "Images are not loaded" }, `Image: ${label || "untitled"}`);
  if (target || bare) return link(target ?? bare, label ? inline(label, depth) : target ?? bare);
  return h(strong ? "strong" : struck ? "del" : "em", null, inline(strong ?? struck ?? starred ?? lined, depth));
}

const link = (href, label) =>
  (/^(https?:\/\/|mailto:)/i.test(href) ? h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, label) : null);
