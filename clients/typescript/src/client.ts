import { ConflictError } from "./errors.js";
import { type EventOptions, follow } from "./events.js";
import { Http, type Options, type RequestOptions, sleep } from "./http.js";
import { offer, serve, type Tools, toolFor } from "./tools.js";
import type { Answer, Callback, Message, Schemas, SessionEvent, SessionInfo, SessionSettings, TurnRecord } from "./types.js";

export interface MessageOptions extends RequestOptions {
  /** Tools that this process runs. A message offers them to the model for its turn. */
  tools?: Tools;
}

export interface WaitOptions {
  /** Tools that this process runs while it waits. */
  tools?: Tools;
  /** How long this process may go silent before a call that it runs is in doubt. The default is 60. */
  claimSeconds?: number;
  /** The record of an earlier wait, whose callbacks are not to end this one. */
  after?: TurnRecord;
  /** Ends the wait, never the turn. */
  signal?: AbortSignal;
}

export type RunOptions = MessageOptions & Omit<WaitOptions, "after">;

function bodyOf(message: Message, tools: Tools = {}): Schemas["NewMessage"] {
  const body = typeof message === "string" ? { text: message } : message;
  return { ...body, client_tools: [...(body.client_tools ?? []), ...offer(tools)] };
}

/** A URL cannot carry a segment of only dots, however it is escaped. */
function segment(id: string): string {
  if (/^\.{0,2}$/.test(id)) throw new TypeError(`"${id}" cannot be an id`);
  return encodeURIComponent(id);
}

const pathOf = (sessionId: string) => `/sessions/${segment(sessionId)}`;

/** A client of one gateway. */
export class Perdure {
  readonly #http: Http;

  constructor(options: Options) {
    this.#http = new Http(options);
  }

  /** Returns a handle, and asks nothing of the gateway. */
  session(id: string): Session {
    return new Session(this.#http, id);
  }

  async startSession(agent: string, { key, signal, ...settings }: SessionSettings & RequestOptions = {}): Promise<Session> {
    return this.session((await this.#http.request<SessionInfo>("POST", "/sessions", { ...settings, agent }, { key, signal })).id);
  }

  /** Starts a session with one turn, and waits until that ends or needs an answer. */
  async run(agent: string, message: Message, options: RunOptions & { session?: SessionSettings } = {}): Promise<TurnRecord> {
    const body = { ...options.session, ...bodyOf(message, options.tools), agent };
    const begun = await this.#http.request<TurnRecord>("POST", "/runs", body, options);
    return this.session(begun.session_id).turn(begun.turn_id).result(options);
  }

  /** Yields the open callbacks that the caller reaches, from the one that has waited longest. */
  async *callbacks({ signal }: { signal?: AbortSignal } = {}): AsyncGenerator<Callback, void> {
    for (let after: string | undefined = ""; after !== undefined; ) {
      const path: string = `/callbacks?after=${encodeURIComponent(after)}`;
      const page = await this.#http.request<Schemas["CallbackPage"]>("GET", path, undefined, { signal });
      yield* page.items;
      after = page.next;
    }
  }
}

/** A conversation with an agent. */
export class Session {
  readonly #http: Http;

  constructor(
    http: Http,
    readonly id: string,
  ) {
    this.#http = http;
  }

  #post<T>(path: string, body?: object, options?: RequestOptions): Promise<T> {
    return this.#http.request("POST", pathOf(this.id) + path, body, options);
  }

  info(options?: RequestOptions): Promise<SessionInfo> {
    return this.#http.request("GET", pathOf(this.id), undefined, options);
  }

  /** Returns a handle, and asks nothing of the gateway. */
  turn(id: string): Turn {
    return new Turn(this.#http, this, id);
  }

  async latestTurn(options?: RequestOptions): Promise<Turn> {
    return this.turn((await this.turn("latest").get(options)).turn_id);
  }

  /** Starts a turn, and waits until it ends or needs an answer. While another is active it throws a BusyError. */
  async run(message: Message, options: RunOptions = {}): Promise<TurnRecord> {
    const begun = await this.#post<TurnRecord>("/turns", bodyOf(message, options.tools), options);
    return this.turn(begun.turn_id).result(options);
  }

  /** Adds a message to the active turn, or starts one with it. It does not wait for the reply. */
  async send(message: Message, options: MessageOptions = {}): Promise<Turn> {
    return this.turn((await this.#post<Schemas["Sent"]>("/messages", bodyOf(message, options.tools), options)).turn_id);
  }

  /** Answers a callback. Given the callback itself, an allow is for the arguments that it shows. */
  answer(callback: Callback | string, answer: Answer, options?: RequestOptions): Promise<Schemas["Answered"]> {
    const { id, revision } = typeof callback === "string" ? { id: callback, revision: undefined } : callback;
    return this.#post(`/callbacks/${segment(id)}/answer`, { revision, ...answer }, options);
  }

  /** Tells the session of something that happened outside. It needs the role operator. */
  async sendEvent(event: Schemas["NewEvent"], options?: RequestOptions): Promise<void> {
    await this.#post("/events", event, options);
  }

  /** Starts a turn that carries on from the latest, which failed or spent its budget. */
  async resume(options?: RequestOptions & Schemas["Resumption"]): Promise<Turn> {
    return (await this.latestTurn(options)).resume(options);
  }

  /** Ends the session for good. */
  cancel(options?: RequestOptions): Promise<SessionInfo> {
    return this.#post("/cancel", undefined, options);
  }

  /** Yields the stored events and then the live ones, each once, until the session ends. */
  events(options: EventOptions = {}): AsyncGenerator<SessionEvent, void> {
    return follow(this.#http, pathOf(this.id), options);
  }
}

/** The work that is done in reply to one message. */
export class Turn {
  readonly #http: Http;
  readonly #path: string;

  constructor(
    http: Http,
    readonly session: Session,
    readonly id: string,
  ) {
    this.#http = http;
    this.#path = `${pathOf(session.id)}/turns/${segment(id)}`;
  }

  /** Returns the turn as it stands. */
  get(options?: RequestOptions): Promise<TurnRecord> {
    return this.#http.request("GET", this.#path, undefined, options);
  }

  /** Waits until the turn ends, or needs an answer that none of the tools gives. */
  async result({ tools = {}, claimSeconds = 60, after, signal }: WaitOptions = {}): Promise<TurnRecord> {
    const known = new Set(after?.type === "blocked" ? after.callbacks.map(({ id }) => id) : []);
    for (let cursor = ""; ; ) {
      const path = `${this.#path}?wait=30s&after=${encodeURIComponent(cursor)}`;
      const record = await this.#http.request<TurnRecord>("GET", path, undefined, { signal });
      if (record.type === "running") continue;
      if (record.type !== "blocked") return record;
      const serving = record.callbacks.flatMap((call) => {
        const served = toolFor(tools, call);
        const at = `${pathOf(this.session.id)}/callbacks/${segment(call.id)}`;
        return served ? [call.claim ? false : serve(this.#http, at, call, served, claimSeconds, signal)] : [];
      });
      if (serving.length === 0 && record.callbacks.some(({ id }) => !known.has(id))) return record;
      // While another process has a call, this one looks now and then whether it was released.
      if (!(await Promise.all(serving)).includes(true)) await sleep(500, signal);
      cursor = serving.length === 0 ? record.cursor : "";
    }
  }

  /** Stops the turn if it is active, and returns how it ended. */
  async interrupt(options?: RequestOptions): Promise<TurnRecord> {
    try {
      return await this.#http.request("POST", `${this.#path}/interrupt`, undefined, options);
    } catch (error) {
      if (error instanceof ConflictError) return this.get(options);
      throw error;
    }
  }

  /** Starts a turn that carries on from this one, which failed or spent its budget. */
  async resume({ key, signal, ...body }: RequestOptions & Schemas["Resumption"] = {}): Promise<Turn> {
    return this.session.turn(
      (await this.#http.request<TurnRecord>("POST", `${this.#path}/resume`, body, { key, signal })).turn_id,
    );
  }

  /** Yields the turn's events, each once, through its end. */
  events(options: EventOptions = {}): AsyncGenerator<SessionEvent, void> {
    return follow(this.#http, this.#path, options);
  }
}
