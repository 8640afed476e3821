import { ConflictError, OutcomeUnknownError, ToolError } from "./errors.js";
import { type Http, newKey, sleep } from "./http.js";
import type { Answer, Callback, Schemas } from "./types.js";

/** A schema of Zod 4, ArkType or any other library that implements Standard JSON Schema. */
interface StandardSchema<Input> {
  "~standard": { types?: { input: Input }; jsonSchema: { input(options: { target: "draft-2020-12" }): object } };
}

export interface Tool<Input = unknown> {
  description?: string;
  /** The arguments' schema, from a library or as JSON Schema. The runtime checks them before `run` is called. */
  input?: StandardSchema<Input> | { type: "object"; [keyword: string]: unknown };
  /** Says that it has no effect, so that a lost call leaves no doubt. */
  readOnly?: boolean;
  /** Returns a text, or a value for JSON. The signal aborts once the call is no longer this process's. */
  run(input: Input, context: { call: Callback; signal: AbortSignal }): unknown;
}

/** Tools by their names, without the namespace `client.`. */
export type Tools = Record<string, Tool>;

/** Infers the type of `run`'s argument from the schema. */
export const tool = <Input>(definition: Tool<Input>): Tool<Input> => definition;

const idOf = (name: string) => (name.includes(".") ? name : `client.${name}`);

export const toolFor = (tools: Tools, call: Callback) =>
  call.kind === "client_tool" ? Object.entries(tools).find(([name]) => idOf(name) === call.tool?.id)?.[1] : undefined;

const isStandard = (schema: object): schema is StandardSchema<unknown> => "~standard" in schema;

export const offer = (tools: Tools): Schemas["ClientTool"][] =>
  Object.entries(tools).map(([name, { description, input = { type: "object" }, readOnly }]) => ({
    id: idOf(name),
    description,
    read_only: readOnly,
    input_schema: isStandard(input) ? input["~standard"].jsonSchema.input({ target: "draft-2020-12" }) : input,
  }));

/** Runs a call if this process can claim it, and reports whether it did. */
export async function serve(http: Http, path: string, call: Callback, served: Tool, seconds: number, signal?: AbortSignal) {
  const claim = { claimant: newKey(), seconds };
  const post = (verb: string, body: object, signal?: AbortSignal) =>
    http.request("POST", `${path}/${verb}`, body, { signal }).then(
      () => true,
      (error) => (error instanceof ConflictError ? false : Promise.reject(error)),
    );
  if (!(await post("claim", claim, signal))) return false;

  const [ended, lost] = [new AbortController(), new AbortController()];
  const renewing = (async () => {
    do await sleep(seconds * 250, ended.signal);
    while (await post("claim", claim).catch(() => true));
    lost.abort();
  })().catch(() => {});
  try {
    // What has begun is seen through, even if the wait has ended.
    await post("answer", await answerTo(call, served, lost.signal));
    return true;
  } catch (error) {
    if (!(error instanceof Raised)) throw error;
    // A renewal must not overtake the release.
    ended.abort();
    await renewing;
    // A tool that threw may have had its effect first. Its claim then lapses into a doubt.
    if (call.tool?.annotations.read_only || call.tool?.annotations.idempotent) await post("claim", { ...claim, release: true });
    throw error.cause;
  } finally {
    ended.abort();
  }
}

class Raised extends Error {}

async function answerTo(call: Callback, served: Tool, signal: AbortSignal): Promise<Answer> {
  try {
    const value = (await served.run(call.input ?? {}, { call, signal })) ?? "";
    return { result: typeof value === "string" ? { content: [{ type: "text", text: value }] } : { structured_content: value } };
  } catch (error) {
    if (error instanceof ToolError) return { error: error.message || "The tool failed." };
    if (!call.tool?.annotations.read_only && wasLost(error)) {
      return { error: "The tool was stopped, or had no answer to its request.", uncertain: true };
    }
    if (call.tool_errors === "raise") throw new Raised("", { cause: error });
    return { error: call.tool_errors === "show" ? `The tool failed: ${String(error).slice(0, 2000)}` : "The tool failed." };
  }
}

const unsent = /ECONNREFUSED|ENOTFOUND/;
const lost = /fetch|network|load failed|terminated|abort|time(d )?out|socket|ECONNRESET|EPIPE|connection|bad gateway/i;

/** Few tools say so themselves: most throw whatever their HTTP or database client did. */
function wasLost(error: unknown): boolean {
  const causes: unknown[] = [];
  for (let cause = error; cause && causes.length < 8; cause = cause instanceof Error && cause.cause) causes.push(cause);
  const text = causes.map(String).join("\n");
  return causes.some((cause) => cause instanceof OutcomeUnknownError) || (lost.test(text) && !unsent.test(text));
}
