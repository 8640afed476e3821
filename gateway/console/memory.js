import { pages, request, sessionLink } from "./api.js";
import { alertLine, button, dialog, fill, h, icon, loading, state } from "./dom.js";
import { visible, visibleLines } from "./json.js";
import { when } from "./time.js";

const version = ({ version, at, session_id, turn_id, by, text, deleted }) => h("div.stacked", null,
  h("p.dim", null, `Version ${version}, ${when(at)}`, session_id ? [", in ", h("a", { href: sessionLink(session_id) }, turn_id ?? "a session")] : by && `, by ${by}`),
  deleted ? h("p.dim", null, "Deleted.") : h("pre.code", null, visibleLines(text)));

export function memoryPage({ me }, signal) {
  const list = h("div.stacked"), error = alertLine(), isOperator = me.roles.includes("operator");
  const agent = me.agents.length ? h("select", { name: "agent", "aria-label": "Agent", onchange: () => load(1) }, me.agents.map((name) => h("option", null, name)))
    : h("input", { name: "agent", placeholder: "Agent", "aria-label": "Agent", autocapitalize: "off" });
  const owner = h("input", { name: "owner", placeholder: "Owner, or none for the shared memory", "aria-label": "Owner", autocapitalize: "off", hidden: !isOperator });
  let latest;

  // The buttons keep to the memory that is shown, whatever has been typed above since.
  function draw(path, scope, { items, more }, pageCount) {
    const eraser = (label, title, warning, address) => button(".plain.danger", error.reporting(async () => {
      if (!(await dialog(title, h("p", null, warning), "Erase"))) return;
      await request("DELETE", address);
      await load(pageCount);
    }), label);
    function card(file) {
      const query = { ...scope, path: file.path }, versions = h("div.stacked", null, version(file));
      const showAll = error.reporting(async () => fill(versions, (await pages(`${path}/file`, query, 10, signal)).items.map(version)));
      return h("section.panel.file", { "aria-label": file.path }, h("h2", null, visible(file.path)), versions, h("div.actions", null,
        file.version > 1 && button(".versions", showAll, "All versions"), h("span.spacer"),
        eraser("Erase…", "Erase this file?", "All its versions go, for good.", `${path}/file?${new URLSearchParams(query)}`)));
    }
    fill(list, items.length ? items.map(card) : state("search", "Nothing is remembered here", isOperator ? "An agent keeps a memory for each owner, unless it declares one for all." : "This agent has no notes about you."),
      more && button(".plain.wide", () => load(pageCount + 1), "Show more"),
      items.length > 0 && h("div.actions", null, eraser("Erase all of it…", "Erase this whole memory?", "Every file and every version goes, for good.", `${path}?${new URLSearchParams(scope)}`)));
  }
  async function load(pageCount) {
    const path = `v1/agents/${encodeURIComponent(agent.value.trim())}/memory`, scope = owner.value.trim() ? { owner: owner.value.trim() } : {};
    if (!agent.value.trim()) return;
    fill(list, loading());
    const asked = (latest = pages(path, scope, pageCount, signal));
    await error.reporting(async () => {
      const page = await asked.finally(() => asked === latest && fill(list));
      if (asked === latest) draw(path, scope, page, pageCount);
    })();
  }
  load(1);
  return [h("form.fields.choose", { onsubmit: (event) => (event.preventDefault(), load(1)) }, agent, owner, h("button", null, icon("search"), "Show")), error, list];
}
