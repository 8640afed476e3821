export { type MessageOptions, Perdure, type RunOptions, Session, Turn, type WaitOptions } from "./client.js";
export * from "./errors.js";
export type { EventOptions } from "./events.js";
export type { Options, RequestOptions } from "./http.js";
export { type Tool, type Tools, tool } from "./tools.js";
export type * from "./types.js";
