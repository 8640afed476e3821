import contextlib
import functools
import inspect
import re
import uuid
from collections.abc import Callable, Iterator
from contextvars import ContextVar

import anyio
import anyio.to_thread
from pydantic import BaseModel, TypeAdapter
from pydantic_core import to_jsonable_python

from ._errors import ConflictError, OutcomeUnknownError, PerdureError, ToolError
from ._http import Http
from .models import Answer, Block, Callback, Claim, ClientTool, ToolOutput

_call: ContextVar[Callback] = ContextVar("call")


def current_call() -> Callback:
    """Returns the call that the running tool is for. Its session_id and tool_call_id make an idempotency key."""
    return _call.get()


class Tool:
    """A function that the model may call. Its parameters' types are the schema, and its docstring is the description.

    A plain function will do wherever a Tool does. `read_only` says that it has no effect, so that a lost call leaves no doubt.
    """

    def __init__(self, function: Callable[..., object], *, name: str | None = None, read_only: bool = False) -> None:
        name = name or function.__name__
        self.id = name if "." in name else f"client.{name}"
        self._is_async = inspect.iscoroutinefunction(function)
        # To validate arguments with it is to call the function.
        self._adapter: TypeAdapter[object] = TypeAdapter(function)  # type: ignore[arg-type]
        self.offer = ClientTool(
            id=self.id, description=inspect.getdoc(function), input_schema=self._adapter.json_schema(), read_only=read_only
        )

    async def _run(self, call: Callback) -> Answer:
        _call.set(call)
        try:
            enter = functools.partial(self._adapter.validate_python, call.input or {})
            value = enter() if self._is_async else await anyio.to_thread.run_sync(enter)
            if inspect.isawaitable(value):
                value = await value
        except ToolError as error:
            return Answer(error=str(error) or "The tool failed.")
        except Exception as error:
            if call.tool and not call.tool.annotations.read_only and _was_lost(error):
                return Answer(error="The tool had no answer to its request.", uncertain=True)
            if call.tool_errors == "raise":
                raise
            return Answer(error=f"The tool failed: {error!r:.2000}" if call.tool_errors == "show" else "The tool failed.")
        if value is None or isinstance(value, str):
            return Answer(result=ToolOutput(content=[Block(type="text", text=value or "")]))
        # The tool has run, so a value that JSON lacks must not make it fail.
        try:
            return Answer(result=ToolOutput(structured_content=to_jsonable_python(value, fallback=str, bytes_mode="base64")))
        except ValueError:
            return Answer(result=ToolOutput(content=[Block(type="text", text=repr(value))]))


_UNSENT = re.compile(r"ConnectError|ConnectTimeout|refused|gaierror", re.IGNORECASE)
_LOST = re.compile(r"time(d )?out|connection|disconnect|broken ?pipe|ReadError|WriteError|EOF|bad gateway", re.IGNORECASE)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(8):
        if error:
            yield error
            error = error.__cause__ or error.__context__


def _was_lost(error: Exception) -> bool:
    """Few tools say so themselves: most raise whatever their HTTP or database client did."""
    causes = list(_causes(error))
    text = "\n".join(map(repr, causes))
    return any(isinstance(cause, OutcomeUnknownError) for cause in causes) or bool(
        _LOST.search(text) and not _UNSENT.search(text)
    )


async def serve(http: Http, path: str, call: Callback, tool: Tool, seconds: int) -> bool:
    """Runs a call if this process can claim it, and reports whether it did."""
    claim = Claim(claimant=uuid.uuid4().hex, seconds=seconds)

    async def post(verb: str, body: BaseModel) -> bool:
        with contextlib.suppress(ConflictError):
            await http.request("POST", f"{path}/{verb}", body)
            return True
        return False

    async def renew() -> None:
        while True:
            await anyio.sleep(seconds / 4)
            with contextlib.suppress(PerdureError):
                await post("claim", claim)

    if not await post("claim", claim):
        return False
    failure: Exception | None = None
    # What has begun is seen through, even if the wait is cancelled.
    with anyio.CancelScope(shield=True):
        async with anyio.create_task_group() as renewing:
            renewing.start_soon(renew)
            answer = None
            try:
                answer = await tool._run(call)
                await post("answer", answer)
            except Exception as error:  # noqa: BLE001 - it is raised below, and not in a group
                failure = error
            renewing.cancel_scope.cancel()
        # A tool that raised may have had its effect first. Its claim then lapses into a doubt.
        if answer is None and call.tool and (call.tool.annotations.read_only or call.tool.annotations.idempotent):
            await post("claim", claim.model_copy(update={"release": True}))
    if failure:
        raise failure
    return True
