from .models import Problem


class PerdureError(Exception):
    """A request that the gateway refused, or did not confirm."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem
        self.code = problem.type.removeprefix("urn:perdure:")
        self.status = problem.status

    def __str__(self) -> str:
        return self.problem.detail


class InvalidRequestError(PerdureError):
    """The request is malformed. Nothing was applied."""


class AccessError(PerdureError):
    """The token is missing or wrong, or the caller may not do this."""


class NotFoundError(PerdureError):
    """There is no such session, turn or callback for the caller."""


class ConflictError(PerdureError):
    """The request does not fit how the session stands. Nothing was applied."""


class BusyError(ConflictError):
    """A turn is active. `problem.active_turn_id` names it."""


class AlreadySettledError(ConflictError):
    """The callback was settled first. `problem.answer` is the answer that stands."""


class UnconfirmedError(PerdureError):
    """The request may have taken effect. Repeat it with `key`."""

    @property
    def key(self) -> str | None:
        return self.problem.idempotency_key


class ToolError(Exception):
    """What a tool raises to have the model read its message."""


class OutcomeUnknownError(Exception):
    """What a tool raises if it may have had its effect. That opens a doubt."""


def error_of(problem: Problem) -> PerdureError:
    match problem.status, problem.type:
        case _, "urn:perdure:busy":
            return BusyError(problem)
        case _, "urn:perdure:already_settled":
            return AlreadySettledError(problem)
        case 401 | 403, _:
            return AccessError(problem)
        case 404, _:
            return NotFoundError(problem)
        case 409, _:
            return ConflictError(problem)
        case status, _ if status in (408, 429) or status >= 500:
            return UnconfirmedError(problem)
    return InvalidRequestError(problem)
