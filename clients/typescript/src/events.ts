import { createParser, type EventSourceMessage } from "eventsource-parser";
import { UnconfirmedError } from "./errors.js";
import { backOff, decode, either, errorOf, type Http, silence } from "./http.js";
import type { SessionEvent } from "./types.js";

export interface EventOptions {
  /** The `id` of an event, or the `cursor` of a record, to go on after. */
  after?: string;
  signal?: AbortSignal;
}

/** Yields each event once, through any outage, until the gateway says that no more will come. */
export async function* follow(
  http: Http,
  path: string,
  { after = "", signal }: EventOptions,
): AsyncGenerator<SessionEvent, void> {
  for (let failures = 0; ; await backOff(failures++, signal)) {
    const connection = new AbortController();
    // The time that the reader takes over an event is not the gateway's silence.
    const unlessSilent = <T>(waited: Promise<T>) => {
      const timer = setTimeout(() => connection.abort(), silence);
      return waited.finally(() => clearTimeout(timer));
    };
    try {
      const init = { headers: { Accept: "text/event-stream" }, signal: either(connection.signal, signal) };
      const response = await unlessSilent(http.attempt(`${path}/events?after=${encodeURIComponent(after)}`, init, (r) => r));
      if (response.status === 204 || !response.body) return;
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      const messages: EventSourceMessage[] = [];
      const parser = createParser({ onEvent: (message) => messages.push(message) });
      const read = () =>
        unlessSilent(reader.read()).then(
          ({ value }) => value,
          () => undefined,
        );
      for (let text = await read(); text !== undefined; text = await read()) {
        parser.feed(text);
        for (const message of messages.splice(0)) {
          if (message.event === "problem") throw errorOf(decode(message.data));
          const event = decode<SessionEvent>(message.data);
          [after, failures] = [event.id, 0];
          yield event;
        }
      }
    } catch (error) {
      if (!(error instanceof UnconfirmedError)) throw error;
    } finally {
      connection.abort();
    }
  }
}
