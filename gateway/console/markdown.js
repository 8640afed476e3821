// The Markdown that models write, as nodes. markdown-it only parses: the nodes are built here
// from its tokens, so HTML stays text, no image is loaded and no attribute is the model's.
import { h } from "./dom.js";
import MarkdownIt from "./markdown-it.js";

const longest = 200_000;

// Link definitions would vanish, and an entity is meant as it is written.
const parser = new MarkdownIt({ linkify: true, maxNesting: 24 }).disable(["reference", "entity"]);
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
parser.validateLink = (href) => /^(https?:\/\/|mailto:)/i.test(href);
parser.normalizeLink = parser.normalizeLinkText = (href) => href;

// To CommonMark, the stars of 12*100 + 3*50 and of COUNT(*), MAX(*) are emphasis. Here a mark must begin or end a word, and __init__ is a name.
const beforeWord = /[\s([{"'“‘«*_~:—\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}，。：]/u;
const afterWord = /[\s)\]}"'”’»*_~.,;:!?—\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}，。：]/u;
parser.inline.State = class extends parser.inline.State {
  scanDelims(start, canSplitWord) {
    const mark = super.scanDelims(start, canSplitWord), isName = this.src.startsWith("__", start);
    mark.can_open &&= !isName && beforeWord.test(this.src[start - 1] ?? " ") && !/[)\]}.,;:/\\=]/.test(this.src[start + mark.length]);
    mark.can_close &&= !isName && afterWord.test(this.src[start + mark.length] ?? " ");
    return mark;
  }
};

// A backslash keeps the next mark from counting, and is still shown: it is more often part of a path or a pattern.
parser.inline.ruler.at("escape", (state, silent) => {
  const [escaped] = /^\\[!-/:-@[-`{-~]?/.exec(state.src.slice(state.pos, Math.min(state.pos + 2, state.posMax))) ?? [""];
  if (!silent) state.pending += escaped;
  state.pos += escaped.length;
  return escaped !== "";
});

const isData = (text) => /^\s*(\{|\[\s*["[{\d-])/.test(text);

export const verbatim = (text) => h("pre.code", null, text);

export function markdown(text) {
  if (text.length > longest || isData(text)) return [verbatim(text)];
  const lines = text.split(/\r\n?|\n/), blocks = [];
  for (const token of parser.parse(text, {})) {
    if (token.level === 0 && token.nesting >= 0) blocks.push([]);
    blocks.at(-1).push(token);
  }
  return blocks.map((tokens) => {
    const source = lines.slice(...tokens[0].map).join("\n"), [node] = build(tokens);
    return isWhole(node, tokens, source, lines) ? node : verbatim(source);
  });
}

const letters = (text) => text.replace(/[\s!-/:-@[-`{-~]/g, "").length;
const cells = (line) => line.replace(/^[\s>]*\||(?<!\\)\|\s*$/g, "").split(/(?<!\\)\|/).length;

// Markdown drops some things, such as the cells past a table's last column. Such a block is shown as it was written.
function isWhole(node, tokens, source, lines) {
  const rows = tokens.filter((token) => token.type === "tr_open").map((token) => cells(lines[token.map[0]]));
  const besides = [node, ...node.querySelectorAll("[title], [value]")].map((element) => element.title + (element.getAttribute("value") ?? ""));
  return rows.every((count) => count <= rows[0]) && letters(node.textContent + besides.join("")) >= letters(source);
}

const tags = new Set(["p", "ul", "ol", "li", "blockquote", "thead", "tbody", "tr", "th", "td", "em", "strong", "s", "hr"]);
const destination = (token, name) => [token.attrGet(name), token.attrGet("title")].filter(Boolean).join(" ");

function nodeOf(token) {
  switch (token.type) {
    case "softbreak": case "hardbreak": return "\n";
    case "code_inline": return h("code", null, token.content);
    case "fence": case "code_block": return h("pre.code", { title: token.info || null }, token.content.replace(/\n$/, ""));
    case "paragraph_open": return h(token.hidden ? "span.verbatim" : "p.verbatim");
    case "heading_open": return h(`h${Math.min(6, Number(token.tag[1]) + 2)}`);
    case "list_item_open": return h("li", { value: token.info || null, "data-sign": token.sign });
    case "table_open": return h("table", { tabindex: 0 });
    case "link_open": return h("a", { href: token.attrGet("href"), title: destination(token, "href"), target: "_blank", rel: "noopener noreferrer" });
    case "image": return h("span.chip.neutral", { title: `Not loaded: ${destination(token, "src")}` }, `Image: ${token.content || "untitled"}`);
  }
  if (tags.has(token.tag)) return h(token.attrGet("style") === "text-align:right" ? `${token.tag}.right` : token.tag);
  return token.nesting > 0 ? h("span") : token.content;
}

function build(tokens) {
  // Before a figure, a bullet may be its sign.
  tokens.forEach((token, i) => {
    if (token.type === "list_item_open" && "+-".includes(token.markup) && /^\p{Sc}?\d/u.test(tokens[i + 2]?.content)) token.sign = token.markup;
  });
  const open = [h("div")];
  for (const token of tokens.flatMap((token) => (token.type === "inline" ? token.children : token))) {
    const node = token.nesting < 0 ? null : nodeOf(token);
    if (node) open.at(-1).append(node);
    if (token.nesting > 0) open.push(node);
    if (token.nesting < 0) open.pop();
  }
  open[0].normalize();
  return open[0].children;
}
