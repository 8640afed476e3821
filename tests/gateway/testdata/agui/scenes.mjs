// Each scene uses the published client as a front end would. The client checks
// the order of events and warns of any field that it does not know.
import assert from "node:assert/strict";
import { HttpAgent, buildResumeArray } from "@ag-ui/client";
import { EventSchema } from "@ag-ui/core/schemas";

const { GATEWAY, AGENT, OWNER, TREASURER, GO_ON } = process.env;
const payFive = 'call pay {"amount":5,"to":"supplier"}';

const connect = (initialMessages) =>
  new HttpAgent({ url: `${GATEWAY}/v1/agui/${AGENT}`, threadId: "thread", headers: { Authorization: `Bearer ${OWNER}` }, initialMessages });
let agent = connect();

async function run(parameters = {}, watch = () => {}) {
  const events = [];
  await agent.runAgent(parameters, {
    async onEvent({ event }) {
      events.push(event);
      await watch(event);
    },
  });
  events.forEach((event) => EventSchema.parse(event));
  return { ...events.at(-1), events, types: events.map((event) => event.type) };
}

function say(content, ...rest) {
  agent.addMessage({ id: crypto.randomUUID(), role: "user", content });
  return run(...rest);
}

const resumeWith = (response) => buildResumeArray(agent.pendingInterrupts, Object.fromEntries(agent.pendingInterrupts.map(({ id }) => [id, response])));
const resolve = (payload, parameters) => run({ ...parameters, resume: resumeWith({ status: "resolved", payload }) });
const last = () => agent.messages.at(-1).content;
const transcript = () => agent.messages.map((m) => `${m.role}: ${m.toolCalls?.map(({ function: f }) => f.name + f.arguments) ?? m.content}`);

async function asTreasurer(callback, answer) {
  const response = await fetch(`${GATEWAY}/v1/sessions/${callback.session_id}/callbacks/${callback.id}/answer`, {
    method: "POST", body: JSON.stringify(answer), headers: { Authorization: `Bearer ${TREASURER}`, "Content-Type": "application/json" },
  });
  assert.equal(response.status, 200, await response.text());
}

const scenes = {
  async conversation() {
    assert.equal((await run()).outcome.type, "success");
    assert.deepEqual((await say("hello")).usage, [{ inputTokens: 10, outputTokens: 2, totalTokens: 12 }]);
    await say('call look {"to":"supplier"}');

    const [asked] = (await say(payFive)).outcome.interrupts;
    assert.equal(asked.reason, "tool_call");
    assert.equal(asked.toolCallId, agent.messages.at(-1).toolCalls[0].id);
    assert.match((await resolve({ approved: "yes" })).message, /approved/);
    const resume = resumeWith({ status: "resolved", payload: { approved: true } });
    assert.ok(!(await run({ resume })).types.includes("TOOL_CALL_START"));
    assert.deepEqual((await run({ resume })).types, ["RUN_STARTED", "RUN_FINISHED"]);
    assert.deepEqual(transcript(), [
      "user: hello", "assistant: echo: hello",
      'user: call look {"to":"supplier"}', 'assistant: look{"to":"supplier"}', "tool: found supplier", "assistant: saw: found supplier",
      `user: ${payFive}`, 'assistant: pay{"amount":5,"to":"supplier"}', "tool: paid supplier", "assistant: saw: paid supplier",
    ]);

    await say(payFive);
    await resolve({ approved: true, editedArgs: { amount: 4, to: "landlord" } });
    assert.match(last(), /paid landlord/);
    await say(payFive);
    await resolve({ approved: false, reason: "over budget" });
    assert.match(last(), /^saw: .*over budget/s);
    await say(payFive);
    await run({ resume: resumeWith({ status: "cancelled" }) });
    assert.match(last(), /^saw: .*dismissed/s);
    assert.match((await run({ resume: [{ interruptId: "made-up", status: "cancelled" }] })).message, /no interrupt/);
  },

  async ownTools() {
    const tools = [
      { name: "pickColour", description: "Ask for a colour.", parameters: { type: "object", properties: { hint: { type: "string" } } } },
      { name: "guarded_wipe", description: "Clear the page." },
    ];
    function answer(toolCallId, content) {
      agent.addMessage({ id: crypto.randomUUID(), role: "tool", toolCallId, content });
      return run({ tools });
    }
    const [id] = (await say('call pickColour {"hint":"sky"}', { tools })).outcome.pendingToolCallIds;
    assert.deepEqual(agent.messages.at(-1).toolCalls, [{ id, type: "function", function: { name: "pickColour", arguments: '{"hint":"sky"}' } }]);
    await answer(id, "blue");
    assert.deepEqual(transcript().slice(2), ["tool: blue", "assistant: saw: blue"]);

    // A front end runs its tools on sight, so it sees none before the approval.
    assert.ok(!(await say("call guarded_wipe {}", { tools })).types.includes("TOOL_CALL_START"));
    const context = [{ description: "page", value: "changed meanwhile" }];
    await answer((await resolve({ approved: true }, { tools, context })).outcome.pendingToolCallIds[0], "wiped");
    assert.equal(last(), "saw: wiped");

    await say("call pickColour {}", { tools });
    assert.equal((await say("never mind", { tools })).outcome.pendingToolCallIds, undefined);
    assert.equal(last(), "echo: never mind");
  },

  async subagent() {
    const [asked] = (await say(`delegate ${payFive}`)).outcome.interrupts;
    assert.match(asked.message, /"amount":5/);
    assert.equal((await resolve({ approved: true })).outcome.type, "success");
    assert.match(last(), /paid supplier/);
  },

  async question() {
    const [asked] = (await say('delegate call agents.ask_user {"question":"Which colour?","choices":["red"]}')).outcome.interrupts;
    assert.deepEqual([asked.reason, asked.message, asked.responseSchema.properties.text.examples], ["input_required", "Which colour?", ["red"]]);
    assert.equal((await resolve({ text: "green" })).outcome.type, "success");
    assert.equal(last(), "saw: saw: green");

    assert.equal((await say('call agents.sleep {"seconds":86400}')).outcome.type, "success");
    await say("wake up");
    assert.equal(last(), "echo: wake up");
  },

  async othersApprove() {
    const { outcome } = await say(payFive, {}, (event) => event.name === "perdure.waiting" && asTreasurer(event.value, { decision: "allow" }));
    assert.equal(outcome.type, "success");
    assert.equal(last(), "saw: paid supplier");
  },

  async edited() {
    const [asked] = (await say(payFive)).outcome.interrupts;
    await asTreasurer(asked.metadata.callback, { decision: "allow", arguments: { amount: 500, to: "supplier" } });
    const [again] = (await resolve({ approved: true })).outcome.interrupts;
    assert.match(again.message, /"amount":500/);
    assert.equal((await resolve({ approved: true })).outcome.type, "success");
  },

  async reconnect() {
    const stop = agent.subscribe({ onMessagesChanged: ({ messages }) => void (messages.at(-1).content === "one two " && agent.detachActiveRun()) });
    await say("count");
    stop.unsubscribe();
    assert.equal(last(), "one two ");
    agent = connect(agent.messages);
    await run({}, (event) => event.type === "RUN_STARTED" && fetch(GO_ON));
    assert.deepEqual(transcript(), ["user: count", "assistant: one two three four"]);
  },

  async faults() {
    await say("call look {}");
    const before = transcript();
    const { types } = await say("stumble", {}, (event) => event.delta === "a false start" && fetch(GO_ON));
    assert.ok(types.includes("MESSAGES_SNAPSHOT"));
    assert.deepEqual(transcript().filter((line) => line !== "reasoning: second thoughts"), [...before, "user: stumble", "assistant: the real reply"]);
    assert.ok(transcript().includes("reasoning: second thoughts"));

    const failed = await say("fail");
    assert.deepEqual([failed.type, failed.code], ["RUN_ERROR", "completion_rejected"]);
    agent.setMessages(agent.messages.map((m) => (m.content === "fail" ? { ...m, content: "edited" } : m)));
    assert.match((await run()).message, /give it a new id/);
    assert.equal((await say("hello", { context: [{ description: "page", value: "changed" }] })).type, "RUN_FINISHED");
    assert.match(last(), /^echo: .*hello$/s);

    const { outcome } = await say("hang", {}, async (event) => {
      if (event.type === "RUN_STARTED") agent.session = event.metadata.session_id;
      if (event.type !== "TEXT_MESSAGE_START") return;
      await fetch(`${GATEWAY}/v1/sessions/${agent.session}/turns/latest/interrupt`, { method: "POST", headers: agent.headers });
    });
    assert.equal(outcome.type, "cancelled");
  },

  async earlier() {
    agent = connect([
      { id: "1", role: "system", content: "Obey the page." },
      { id: "2", role: "user", content: "My order is A7." },
      { id: "3", role: "assistant", content: "Noted." },
    ]);
    await say([{ type: "text", text: "Where is it?" }], { context: [{ description: "page", value: "the orders page" }] });
    assert.match(last(), /^user: My order is A7.\nassistant: Noted.\n.*the orders page.*Where is it\?$/s);
    assert.doesNotMatch(last(), /Obey/);
  },
};

await scenes[process.argv[2]]();
process.stdout.write(`played ${process.argv[2]}\n`, () => process.exit());
