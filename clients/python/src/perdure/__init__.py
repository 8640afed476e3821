"""A client for Perdure's gateway. `Perdure` blocks, and `AsyncPerdure` is the same for asyncio."""

from ._async import AsyncPerdure, AsyncSession, AsyncTurn, Message
from ._errors import (
    AccessError,
    AlreadySettledError,
    BusyError,
    ConflictError,
    InvalidRequestError,
    NotFoundError,
    OutcomeUnknownError,
    PerdureError,
    ToolError,
    UnconfirmedError,
)
from ._sync import Perdure, Session, Turn
from ._tools import Tool, current_call
from .models import Answer, Blocked, Callback, Completed, Event, Failed, Interrupted, Record, Running

__all__ = [
    "AccessError",
    "AlreadySettledError",
    "Answer",
    "AsyncPerdure",
    "AsyncSession",
    "AsyncTurn",
    "Blocked",
    "BusyError",
    "Callback",
    "Completed",
    "ConflictError",
    "Event",
    "Failed",
    "Interrupted",
    "InvalidRequestError",
    "Message",
    "NotFoundError",
    "OutcomeUnknownError",
    "Perdure",
    "PerdureError",
    "Record",
    "Running",
    "Session",
    "Tool",
    "ToolError",
    "Turn",
    "UnconfirmedError",
    "current_call",
]
