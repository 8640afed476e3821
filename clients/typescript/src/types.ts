import type { components } from "./schema.js";

/** Every type of the gateway's API, by its name in the OpenAPI document. */
export type Schemas = components["schemas"];

export type Answer = Schemas["Answer"];
export type Callback = Schemas["Callback"];
export type Entry = Schemas["Entry"];
export type Problem = Schemas["Problem"];
export type SessionEvent = Schemas["Event"];
export type SessionInfo = Schemas["SessionInfo"];
/** A snapshot of a turn. Its `type` says how the turn stands. */
export type TurnRecord = Schemas["Record"];
/** A message, or only its text. */
export type Message = string | Schemas["NewMessage"];
export type SessionSettings = Omit<Schemas["NewSession"], "agent">;
