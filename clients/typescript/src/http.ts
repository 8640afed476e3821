import { isInteger, isSafeNumber, parse, stringify } from "lossless-json";
import {
  AccessError,
  AlreadySettledError,
  BusyError,
  ConflictError,
  InvalidRequestError,
  NotFoundError,
  type PerdureError,
  UnconfirmedError,
} from "./errors.js";
import type { Problem } from "./types.js";

export interface Options {
  /** The gateway's, such as `http://127.0.0.1:8240`. */
  url: string;
  /** A bearer token, or a function that gives one for each request. */
  token?: string | (() => string | Promise<string>);
  /** For how many milliseconds a request is repeated while the gateway is away. The default is five minutes. */
  retryFor?: number;
}

export interface RequestOptions {
  /** Makes a repeat apply nothing. By default one is generated, which covers this call's own retries. */
  key?: string;
  signal?: AbortSignal;
}

/** Longer than a wait, and than three of a stream's signs of life. */
export const silence = 50_000;

/** An integer that a number would round is a bigint. */
export const decode = <T>(text: string) =>
  parse(text, null, (digits) => (isInteger(digits) && !isSafeNumber(digits) ? BigInt(digits) : Number(digits))) as T;

/** Unlike `crypto.randomUUID`, it works on a page that is served without TLS. */
export const newKey = () => crypto.getRandomValues(new BigUint64Array(2)).join("-");

export function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = () => {
      clearTimeout(timer);
      reject(signal?.reason);
    };
    const timer = setTimeout(() => {
      signal?.removeEventListener("abort", abort);
      resolve();
    }, milliseconds);
    signal?.addEventListener("abort", abort, { once: true });
  });
}

export const backOff = (failures: number, signal?: AbortSignal) =>
  sleep(Math.min(100 * 2 ** failures, 5000) * (0.5 + Math.random() / 2), signal);

export const either = (own: AbortSignal, given?: AbortSignal) => (given ? AbortSignal.any([own, given]) : own);

export function errorOf(problem: Problem, cause?: unknown): PerdureError {
  const { status, type } = problem;
  if (type === "urn:perdure:busy") return new BusyError(problem);
  if (type === "urn:perdure:already_settled") return new AlreadySettledError(problem);
  if (status === 401 || status === 403) return new AccessError(problem);
  if (status === 404) return new NotFoundError(problem);
  if (status === 409) return new ConflictError(problem);
  if (status === 408 || status === 429 || status >= 500) return new UnconfirmedError(problem, { cause });
  return new InvalidRequestError(problem);
}

const unreached = (status: number, detail: string): Problem => ({ type: "urn:perdure:unreached", title: detail, status, detail });

export class Http {
  readonly #options: Options;
  readonly #url: string;

  constructor(options: Options) {
    this.#options = options;
    this.#url = `${new URL(options.url, globalThis.location?.href).href.replace(/\/$/, "")}/v1`;
  }

  /** Makes one attempt, and gives its result to `read`. A lost connection is an UnconfirmedError. */
  async attempt<T>(path: string, init: RequestInit, read: (response: Response) => Promise<T> | T): Promise<T> {
    const { token } = this.#options;
    const request = new Request(this.#url + path, { ...init, redirect: "error" });
    if (token) request.headers.set("Authorization", `Bearer ${typeof token === "string" ? token : await token()}`);
    let response: Response;
    let refusal: string;
    try {
      response = await fetch(request);
      if (response.ok) return await read(response);
      refusal = await response.text();
    } catch (cause) {
      throw errorOf(unreached(503, "the gateway cannot be reached"), cause);
    }
    const isOurs = response.headers.get("Content-Type") === "application/problem+json";
    throw errorOf(
      isOurs ? decode(refusal) : unreached(response.status, `something other than the gateway answered ${response.status}`),
    );
  }

  /** Repeats a request with one key until the gateway has confirmed or refused it. */
  async request<T>(
    method: "GET" | "POST",
    path: string,
    body?: object,
    { key = newKey(), signal }: RequestOptions = {},
  ): Promise<T> {
    const headers: HeadersInit = method === "POST" ? { "Content-Type": "application/json", "Idempotency-Key": key } : {};
    const giveUpAt = Date.now() + (this.#options.retryFor ?? 300_000);
    for (let failures = 0; ; failures++) {
      try {
        const init = { method, headers, body: body && stringify(body), signal: either(AbortSignal.timeout(silence), signal) };
        const text = await this.attempt(path, init, (response) => response.text());
        return decode(text || "null");
      } catch (error) {
        signal?.throwIfAborted();
        if (!(error instanceof UnconfirmedError)) throw error;
        error.problem.idempotency_key = key;
        // With no worker, a misspelt agent would look like a hang.
        if (Date.now() >= giveUpAt || (error.code === "no_worker" && failures >= 2)) throw error;
      }
      await backOff(failures, signal);
    }
  }
}
