import { approvalLink, get, sessionLink } from "./api.js";
import { alertLine, button, chip, h, state } from "./dom.js";
import * as json from "./json.js";
import { filterField, report } from "./report.js";
import { when } from "./time.js";

function outcomeChip({ outcome, is_error, doubt }) {
  if (doubt?.open) return chip("warn", "In doubt");
  if (outcome === "ran") return is_error ? chip("bad", "Ran, with an error") : chip("good", "Ran");
  return outcome ? chip("neutral", outcome === "not_run" ? "Not run" : "Unknown") : chip("live", "Running");
}

const allowances = { permissions: "Allowed by the permissions", earlier_allow: "Allowed earlier in the session", approvers: "Allowed by an approver" };

function card(effect) {
  const { at, agent, owner, tool, session_id, allowed_by, approved_by = [], mandates = [], doubt, erased } = effect;
  const facts = [
    approved_by.length ? `Allowed by ${approved_by.join(", ")}` : allowances[allowed_by],
    ...mandates.map(({ name, amount, currency, beyond }) => [amount, currency, beyond ? "beyond the mandate" : "under the mandate", `“${name}”`].filter(Boolean).join(" ")),
    doubt?.settled_by && `Its doubt was settled by ${doubt.settled_by}`,
  ].filter(Boolean).map(json.visible);
  return h("section.panel.effect", null, h("div.actions", null, h("code", null, json.visible(tool)), outcomeChip(effect), h("span.spacer"), h("span.dim", null, when(at))),
    h("p.dim", null, erased ? `${agent} · the session is erased` : [agent, owner && ` for ${json.visible(owner)}`, " · ", h("a", { href: sessionLink(session_id) }, session_id)]),
    facts.length > 0 && h("ul", null, facts.map((fact) => h("li", null, fact))), effect.arguments && h("details", null, h("summary.dim", null, "Arguments"), json.show(effect.arguments)),
    doubt?.open && !erased && h("a", { href: approvalLink({ session_id, id: doubt.id }) }, "Say whether it happened"));
}

export function effectsPage(_, signal) {
  async function draw(query) {
    const { items, next } = await get(`v1/effects?${new URLSearchParams(query)}`, signal), error = alertLine();
    const more = next && h("div.stacked", null, error, button(".plain.wide", () =>
      draw({ ...query, after: next }).then((rest) => more.replaceWith(...rest), (failure) => error.show(failure)), "Show more"));
    return [...items.map(card), more, !items.length && !query.after && state("search", "No call matches", "Calls of tools that are not read-only are listed here.")].filter(Boolean);
  }
  return report("v1/effects", [filterField("agent", "Agent"), filterField("tool", "Tool"), h("label", null, h("input", { type: "checkbox", name: "in_doubt" }), "In doubt")], draw);
}
