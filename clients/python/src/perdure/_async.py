import math
from collections.abc import AsyncGenerator, Callable, Iterable
from typing import Self, TypedDict, Unpack
from urllib.parse import quote

import anyio
from pydantic import JsonValue, TypeAdapter

from . import models
from ._errors import ConflictError
from ._http import Http, Token
from ._tools import Tool, serve
from .models import Answer, Blocked, Callback, Event, Record, Running

Message = str | models.NewMessage
Tools = Iterable[Tool | Callable[..., object]]

_records: TypeAdapter[Record] = TypeAdapter(Record)


class Settings(TypedDict, total=False):
    """What a session may be started with. Those from `id` on are for operators."""

    title: str
    permission_mode: str
    output_schema: JsonValue
    id: str
    owner: str
    instructions: str
    model: str
    reasoning_effort: str
    inputs: dict[str, JsonValue]
    history: list[JsonValue]


class Wait(TypedDict, total=False):
    """How to wait for a turn."""

    tools: Tools
    """Functions that this process runs while it waits. A message offers them to the model for its turn."""
    timeout: float
    """After so many seconds the wait gives the turn as it stands. It never stops the turn, or a tool."""
    claim_seconds: int
    """How long this process may go silent before a call that it runs is in doubt. The default is 60."""


def _segment(name: str) -> str:
    if name in ("", ".", ".."):
        raise ValueError(f"{name!r} cannot be an id")
    return quote(name, safe="")


def _tools(given: Tools) -> list[Tool]:
    return [tool if isinstance(tool, Tool) else Tool(tool) for tool in given]


def _message(message: Message, tools: list[Tool]) -> models.NewMessage:
    whole = models.NewMessage(text=message) if isinstance(message, str) else message
    return whole.model_copy(update={"client_tools": [*(whole.client_tools or []), *(tool.offer for tool in tools)]})


def _new_session(agent: str, settings: Settings) -> models.NewSession:
    # One that is misspelt may have been meant to make the session stricter.
    if unknown := settings.keys() - Settings.__annotations__.keys():
        raise TypeError(f"a session has no setting {min(unknown)!r}")
    return models.NewSession.model_validate({**settings, "agent": agent})


class AsyncPerdure:
    """A client of one gateway.

    `token` is a bearer token, or a function that gives one for each request. A request is repeated
    for `retry_for` seconds while the gateway is away. Where a method takes a `key`, a repeat with
    the same one applies nothing; by default one is generated, which covers the call's own retries.
    """

    def __init__(self, url: str, token: Token = None, *, retry_for: float = 300) -> None:
        self._http = Http(url, token, retry_for)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._http.client.aclose()

    def session(self, id: str) -> "AsyncSession":
        """Returns a handle, and asks nothing of the gateway."""
        return AsyncSession(self._http, id)

    async def start_session(self, agent: str, *, key: str | None = None, **settings: Unpack[Settings]) -> "AsyncSession":
        started = await self._http.request("POST", "/sessions", _new_session(agent, settings), key)
        return self.session(models.SessionInfo.model_validate_json(started).id)

    async def run(
        self, agent: str, message: Message, *, key: str | None = None, session: Settings | None = None, **wait: Unpack[Wait]
    ) -> Record:
        """Starts a session with one turn, and waits until that ends or needs an answer."""
        wait["tools"] = tools = _tools(wait.get("tools", ()))
        body = models.NewRun(**dict(_new_session(agent, session or {})), **dict(_message(message, tools)))
        begun = _records.validate_json(await self._http.request("POST", "/runs", body, key))
        return await self.session(begun.session_id).turn(begun.turn_id).result(**wait)

    async def callbacks(self) -> AsyncGenerator[Callback]:
        """Yields the open callbacks that the caller reaches, from the one that has waited longest."""
        after: str | None = ""
        while after is not None:
            page = models.CallbackPage.model_validate_json(await self._http.request("GET", "/callbacks", after=after))
            for callback in page.items:
                yield callback
            after = page.next


class AsyncSession:
    """A conversation with an agent."""

    def __init__(self, http: Http, id: str) -> None:
        self.id = id
        self._http, self._path = http, f"/sessions/{_segment(id)}"

    async def info(self) -> models.SessionInfo:
        return models.SessionInfo.model_validate_json(await self._http.request("GET", self._path))

    def turn(self, id: str) -> "AsyncTurn":
        """Returns a handle, and asks nothing of the gateway."""
        return AsyncTurn(self, id)

    async def latest_turn(self) -> "AsyncTurn":
        return self.turn((await self.turn("latest").get()).turn_id)

    async def run(self, message: Message, *, key: str | None = None, **wait: Unpack[Wait]) -> Record:
        """Starts a turn, and waits until it ends or needs an answer. While another is active it raises BusyError."""
        wait["tools"] = tools = _tools(wait.get("tools", ()))
        begun = _records.validate_json(await self._http.request("POST", self._path + "/turns", _message(message, tools), key))
        return await self.turn(begun.turn_id).result(**wait)

    async def send(self, message: Message, *, key: str | None = None, tools: Tools = ()) -> "AsyncTurn":
        """Adds a message to the active turn, or starts one with it. It does not wait for the reply."""
        sent = await self._http.request("POST", self._path + "/messages", _message(message, _tools(tools)), key)
        return self.turn(models.Sent.model_validate_json(sent).turn_id)

    async def answer(self, callback: Callback | str, answer: Answer, *, key: str | None = None) -> models.Answered:
        """Answers a callback. Given the callback itself, an allow is for the arguments that it shows."""
        if isinstance(callback, Callback):
            answer = answer.model_copy(update={"revision": answer.revision or callback.revision})
            callback = callback.id
        answered = await self._http.request("POST", f"{self._path}/callbacks/{_segment(callback)}/answer", answer, key)
        return models.Answered.model_validate_json(answered)

    async def send_event(
        self, name: str, *, subject: str | None = None, payload: JsonValue = None, key: str | None = None
    ) -> None:
        """Tells the session of something that happened outside. It needs the role operator."""
        await self._http.request(
            "POST", self._path + "/events", models.NewEvent(name=name, subject=subject, payload=payload), key
        )

    async def resume(self, *, raise_budget: float | None = None) -> "AsyncTurn":
        """Starts a turn that carries on from the latest, which failed or spent its budget."""
        return await (await self.latest_turn()).resume(raise_budget=raise_budget)

    async def cancel(self) -> models.SessionInfo:
        """Ends the session for good."""
        return models.SessionInfo.model_validate_json(await self._http.request("POST", self._path + "/cancel"))

    def events(self, *, after: str = "") -> AsyncGenerator[Event]:
        """Yields the stored events and then the live ones, each once, until the session ends. `after` is an event's id."""
        return self._http.follow(self._path, after)


class AsyncTurn:
    """The work that is done in reply to one message."""

    def __init__(self, session: AsyncSession, id: str) -> None:
        self.session, self.id = session, id
        self._http, self._path = session._http, f"{session._path}/turns/{_segment(id)}"

    async def get(self) -> Record:
        """Returns the turn as it stands."""
        return _records.validate_json(await self._http.request("GET", self._path))

    async def result(self, *, after: Record | None = None, **wait: Unpack[Wait]) -> Record:
        """Waits until the turn ends, or needs an answer that none of the tools gives.

        `after` is the record of an earlier wait, whose callbacks are not to end this one.
        """
        tools = {tool.id: tool for tool in _tools(wait.get("tools", ()))}
        known = {callback.id for callback in after.callbacks} if isinstance(after, Blocked) else set()
        deadline, cursor = anyio.current_time() + wait.get("timeout", math.inf), ""
        while True:
            seconds = min(30, max(0, deadline - anyio.current_time()))
            record = _records.validate_json(await self._http.request("GET", self._path, wait=f"{seconds:.3f}s", after=cursor))
            if not isinstance(record, Running | Blocked) or anyio.current_time() >= deadline:
                return record
            if isinstance(record, Running):
                continue
            calls = [(c, tools[c.tool.id]) for c in record.callbacks if c.kind == "client_tool" and c.tool and c.tool.id in tools]
            if not calls and any(callback.id not in known for callback in record.callbacks):
                return record
            # While another process has a call, this one looks now and then whether it was released.
            if not await self._serve([(call, tool) for call, tool in calls if not call.claim], wait.get("claim_seconds", 60)):
                await anyio.sleep(0.5)
            cursor = "" if calls else record.cursor

    async def _serve(self, calls: list[tuple[Callback, Tool]], seconds: int) -> bool:
        served: list[bool] = []
        failures: list[Exception] = []

        async def serve_one(call: Callback, tool: Tool) -> None:
            try:
                served.append(await serve(self._http, f"{self.session._path}/callbacks/{_segment(call.id)}", call, tool, seconds))
            except Exception as error:  # noqa: BLE001 - it is raised below, and not in a group
                failures.append(error)

        async with anyio.create_task_group() as serving:
            for call, tool in calls:
                serving.start_soon(serve_one, call, tool)
        if failures:
            raise failures[0]
        return any(served)

    async def interrupt(self) -> Record:
        """Stops the turn if it is active, and returns how it ended."""
        try:
            return _records.validate_json(await self._http.request("POST", self._path + "/interrupt"))
        except ConflictError:
            return await self.get()

    async def resume(self, *, raise_budget: float | None = None) -> "AsyncTurn":
        """Starts a turn that carries on from this one, which failed or spent its budget."""
        body = models.Resumption.model_validate({"raise": raise_budget})
        return self.session.turn(_records.validate_json(await self._http.request("POST", self._path + "/resume", body)).turn_id)

    def events(self, *, after: str = "") -> AsyncGenerator[Event]:
        """Yields the turn's events, each once, through its end."""
        return self._http.follow(self._path, after)
