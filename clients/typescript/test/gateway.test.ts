// These run against a real gateway, which tests/clients sets up. Its model is scripted: "call NAME ARGUMENTS" calls a tool.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import {
  AccessError,
  AlreadySettledError,
  BusyError,
  InvalidRequestError,
  NotFoundError,
  Perdure,
  ToolError,
  type Turn,
  tool,
  UnconfirmedError,
} from "@perdure/client";
import { z } from "zod";

const { GATEWAY: url = "", TOKEN: token, AGENT: agent = "", CONTROL: control } = process.env;
const perdure = new Perdure({ url, token });

test("an approval and a repeat", async () => {
  const [message, options] = ['call pay {"amount":9007199254740993}', { key: crypto.randomUUID(), session: { title: "rent" } }];
  const blocked = await perdure.run(agent, message, options);
  assert(blocked.type === "blocked" && blocked.callbacks[0]);
  const [callback, session] = [blocked.callbacks[0], perdure.session(blocked.session_id)];
  assert.deepEqual(callback.input, { amount: 9007199254740993n });
  await assert.rejects(session.run("hello"), (error) => error instanceof BusyError && error.problem.active_turn_id === "turn-1");
  const waited = session.turn(blocked.turn_id).result({ after: blocked });

  await session.answer(callback, { decision: "allow", arguments: { amount: 9007199254740995n } });
  await assert.rejects(session.answer(callback, { decision: "deny" }), AlreadySettledError);
  assert.match((await waited).text, /paid 9007199254740995/);
  const again = await perdure.run(agent, message, options);
  assert.deepEqual([again.type, again.session_id, (await session.info()).title], ["completed", session.id, "rent"]);
});

test("errors have types", async () => {
  await assert.rejects(perdure.session("no/such session?").info(), NotFoundError);
  await assert.rejects(perdure.run(agent, " "), InvalidRequestError);
  await assert.rejects(new Perdure({ url, token: () => "wrong" }).startSession(agent), AccessError);
  await assert.rejects(
    new Perdure({ url: `${control}/away`, retryFor: 200 }).startSession(agent, { key: "mine" }),
    (error) => error instanceof UnconfirmedError && error.key === "mine",
  );
});

test("an event, an interrupt and a resume", async () => {
  const session = await perdure.startSession(agent);
  const turn = await session.send('call agents.wait_for_event {"names":["shipped"],"timeout_seconds":600}');
  await assert.rejects(turn.result({ signal: AbortSignal.timeout(200) }), { name: "TimeoutError" });
  await session.sendEvent({ name: "shipped", payload: { parcel: 7 } });
  assert.match((await turn.result()).text, /"parcel":7/);
  assert.equal((await session.run("fail")).type, "failed");
  await fetch(`${control}/mend`, { method: "POST" });
  assert.equal((await (await session.resume()).result()).type, "completed");
  assert.equal((await (await session.send("hang")).interrupt()).type, "interrupted");
});

test("functions are tools", async () => {
  const fails = (error: Error) => tool({ run: () => Promise.reject(error) });
  const tools = {
    locate: tool({ input: z.object({ near: z.string() }), readOnly: true, run: ({ near }) => ({ city: near.toUpperCase() }) }),
    refuse: fails(new ToolError("No GPS.")),
    crash: fails(new Error("a secret")),
    wire: fails(new TypeError("fetch failed")),
  };
  const record = await perdure.run(agent, 'call locate {"near":"Lyon"}; refuse {}; crash {}; wire {}; locate {"near":1}', {
    tools,
  });
  assert.match(
    record.text,
    /^saw: {"city":"LYON"} \| No GPS. \| The tool failed. \| The outcome is unknown.* \| The tool was not run/s,
  );
  assert.deepEqual(
    record.doubts?.map((doubt) => doubt.tool?.id),
    ["client.wire"],
  );
});

async function idsOf(turn: Turn) {
  const ids: string[] = [];
  for await (const event of turn.events()) if (event.type !== "text_delta") ids.push(event.id);
  return ids;
}

test("a restart loses and repeats nothing", async () => {
  let runs = 0;
  const ship = tool({
    async run() {
      runs++;
      assert((await fetch(`${control}/restart`, { method: "POST" })).ok);
      return "shipped";
    },
  });
  const turn = await (await perdure.startSession(agent)).send("call ship {}", { tools: { ship } });
  const rival = new Perdure({ url, token }).session(turn.session.id).turn(turn.id);
  const [live, ...records] = await Promise.all([
    idsOf(turn),
    turn.result({ tools: { ship } }),
    rival.result({ tools: { ship } }),
  ]);
  assert.deepEqual([runs, ...records.map(({ text }) => text)], [1, "saw: shipped", "saw: shipped"]);
  assert.deepEqual(live, await idsOf(turn));
});

test("a slow tool keeps its claim", async () => {
  const tools = { slow: tool({ run: () => setTimeout(5000, "done") }) };
  assert.equal((await perdure.run(agent, "call slow {}", { tools, claimSeconds: 4 })).text, "saw: done");
});

test("a process that dies in a tool leaves a doubt", async () => {
  const session = await perdure.startSession(agent);
  const dying = `
    import { Perdure } from "@perdure/client";
    const tools = { wire: { run: () => process.kill(process.pid, "SIGKILL") } };
    await new Perdure(${JSON.stringify({ url, token })}).session("${session.id}").run("call wire {}", { tools, claimSeconds: 2 });`;
  assert.equal(spawnSync(process.execPath, ["--input-type=module", "--eval", dying]).signal, "SIGKILL");
  let runs = 0;
  const record = await (await session.latestTurn()).result({ tools: { wire: tool({ run: () => runs++ }) } });
  assert.deepEqual([runs, record.doubts?.length], [0, 1]);
});
