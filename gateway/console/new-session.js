import { draft, sessionLink } from "./api.js";
import { composer } from "./composer.js";
import { backLink, h, remember } from "./dom.js";

// No session's id has a line break, so this names no session's draft.
const formName = "\nnew";

export function newSession(app, signal) {
  const { me, outbox } = app;
  const bound = me.agents.length > 0 && !me.roles.includes("operator"), last = remember("localStorage", "agent");
  // The choices are kept as the text is, or a reload would send that to another agent, or without asking.
  const chosen = JSON.parse(draft(`${formName}:choices`) ?? "null") ?? { agent: me.agents.length && !me.agents.includes(last) ? me.agents[0] : last, ask: false };
  const agent = bound
    ? h("select", { name: "agent" }, !me.agents.includes(chosen.agent) && h("option", { value: "" }, "Choose an agent"), me.agents.map((name) => h("option", { selected: name === chosen.agent }, name)))
    : h("input", { name: "agent", list: "agents", value: chosen.agent, placeholder: "The agent's name", autocapitalize: "off", autocomplete: "off" });
  const ask = h("input", { type: "checkbox", name: "ask", checked: chosen.ask });
  const keepChoices = () => draft(`${formName}:choices`, JSON.stringify({ agent: agent.value, ask: ask.checked }));

  const box = composer(app, signal, formName, (text) => {
    const name = agent.value.trim(), line = [...text.trim().split("\n")[0]];
    if (!name) throw new Error("name the agent to talk to");
    if (outbox.waiting(formName).some((message) => !message.queued && !message.refused)) throw new Error("the session is still starting; send this once it has opened");
    const title = line.length > 80 ? `${line.slice(0, 79).join("")}…` : line.join("");
    outbox.send(formName, "v1/runs", { agent: name, text, title, permission_mode: ask.checked ? "ask" : undefined });
    remember("localStorage", "agent", name);
  });
  box.label("Start", "What should the agent do?");
  outbox.addEventListener("sent", ({ detail: { to, reply, queued } }) => {
    if (to !== formName || queued) return;
    // What was typed meanwhile is meant for the new session. It opens at once, so that no key falls between the two.
    draft(reply.session_id, draft(formName) ?? "");
    draft(formName, "");
    history.pushState(null, "", sessionLink(reply.session_id));
    dispatchEvent(new HashChangeEvent("hashchange"));
  }, { signal });
  return [
    h("header.heading.narrow", null, backLink("#/sessions", "All sessions"), h("div.titles", null, h("h1", null, "New session"))),
    h("div.pane", null, h("div.column.welcome", { oninput: keepChoices },
      h("h2", null, "Start a session"),
      h("p.dim", null, "The agent carries on if you close this page, and waits when it needs you."),
      h("div.fields", null, h("label", null, "Agent", agent), h("label", null, ask, "Ask before every tool call")),
      h("datalist", { id: "agents" }, me.agents.map((name) => h("option", { value: name }))),
      box.underway, box.element)),
  ];
}
