import type { Problem } from "./types.js";

/** A request that the gateway refused, or did not confirm. */
export class PerdureError extends Error {
  override name = this.constructor.name;
  /** Such as `busy`. The manual lists them. */
  readonly code: string;
  readonly status: number;

  constructor(
    readonly problem: Problem,
    options?: ErrorOptions,
  ) {
    super(problem.detail, options);
    this.code = problem.type.replace("urn:perdure:", "");
    this.status = problem.status;
  }
}

/** The request is malformed. Nothing was applied. */
export class InvalidRequestError extends PerdureError {}

/** The token is missing or wrong, or the caller may not do this. */
export class AccessError extends PerdureError {}

/** There is no such session, turn or callback for the caller. */
export class NotFoundError extends PerdureError {}

/** The request does not fit how the session stands. Nothing was applied. */
export class ConflictError extends PerdureError {}

/** A turn is active. `problem.active_turn_id` names it. */
export class BusyError extends ConflictError {}

/** The callback was settled first. `problem.answer` is the answer that stands. */
export class AlreadySettledError extends ConflictError {}

/** The request may have taken effect. Repeat it with `key`. */
export class UnconfirmedError extends PerdureError {
  get key(): string | undefined {
    return this.problem.idempotency_key;
  }
}

/** What a tool throws to have the model read its message. */
export class ToolError extends Error {}

/** What a tool throws if it may have had its effect. That opens a doubt. */
export class OutcomeUnknownError extends Error {}
