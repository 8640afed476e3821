"""The blocking client. It runs the asynchronous one on a thread of its own, and each method does what its namesake there does."""

import contextlib
import weakref
from collections.abc import AsyncGenerator, Awaitable, Generator
from typing import Self, TypeVar, Unpack

from anyio.from_thread import start_blocking_portal
from pydantic import JsonValue

from . import models
from ._async import AsyncPerdure, AsyncSession, AsyncTurn, Message, Settings, Tools, Wait
from ._http import Token
from .models import Answer, Callback, Event, Record

T = TypeVar("T")


class _Loop:
    """A thread that runs until it is closed, or until no handle needs it."""

    def __init__(self, client: AsyncPerdure) -> None:
        opened = contextlib.ExitStack()
        self._portal = opened.enter_context(start_blocking_portal())
        opened.callback(self._portal.call, client.aclose)
        self.close = weakref.finalize(self, opened.close)

    def block(self, work: Awaitable[T]) -> T:
        async def wait() -> T:
            return await work

        future = self._portal.start_task_soon(wait)
        try:
            return future.result()
        finally:
            future.cancel()  # as after Ctrl-C

    def iterate(self, items: AsyncGenerator[T]) -> Generator[T]:
        try:
            while (item := self.block(anext(items, None))) is not None:
                yield item
        finally:
            with contextlib.suppress(RuntimeError):  # the client has been closed, or the step cancelled
                self._portal.call(items.aclose)


class Perdure:
    """A client of one gateway, which threads may share. See `AsyncPerdure`."""

    def __init__(self, url: str, token: Token = None, *, retry_for: float = 300) -> None:
        self._client = AsyncPerdure(url, token, retry_for=retry_for)
        self._loop = _Loop(self._client)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._loop.close()

    def session(self, id: str) -> "Session":
        return Session(self._loop, self._client.session(id))

    def start_session(self, agent: str, *, key: str | None = None, **settings: Unpack[Settings]) -> "Session":
        return Session(self._loop, self._loop.block(self._client.start_session(agent, key=key, **settings)))

    def run(
        self, agent: str, message: Message, *, key: str | None = None, session: Settings | None = None, **wait: Unpack[Wait]
    ) -> Record:
        return self._loop.block(self._client.run(agent, message, key=key, session=session, **wait))

    def callbacks(self) -> Generator[Callback]:
        return self._loop.iterate(self._client.callbacks())


class Session:
    """A conversation with an agent. See `AsyncSession`."""

    def __init__(self, loop: _Loop, session: AsyncSession) -> None:
        self.id = session.id
        self._loop, self._session = loop, session

    def _turn(self, work: Awaitable[AsyncTurn]) -> "Turn":
        return self.turn(self._loop.block(work).id)

    def info(self) -> models.SessionInfo:
        return self._loop.block(self._session.info())

    def turn(self, id: str) -> "Turn":
        return Turn(self, id)

    def latest_turn(self) -> "Turn":
        return self._turn(self._session.latest_turn())

    def run(self, message: Message, *, key: str | None = None, **wait: Unpack[Wait]) -> Record:
        return self._loop.block(self._session.run(message, key=key, **wait))

    def send(self, message: Message, *, key: str | None = None, tools: Tools = ()) -> "Turn":
        return self._turn(self._session.send(message, key=key, tools=tools))

    def answer(self, callback: Callback | str, answer: Answer, *, key: str | None = None) -> models.Answered:
        return self._loop.block(self._session.answer(callback, answer, key=key))

    def send_event(self, name: str, *, subject: str | None = None, payload: JsonValue = None, key: str | None = None) -> None:
        self._loop.block(self._session.send_event(name, subject=subject, payload=payload, key=key))

    def resume(self, *, raise_budget: float | None = None) -> "Turn":
        return self._turn(self._session.resume(raise_budget=raise_budget))

    def cancel(self) -> models.SessionInfo:
        return self._loop.block(self._session.cancel())

    def events(self, *, after: str = "") -> Generator[Event]:
        return self._loop.iterate(self._session.events(after=after))


class Turn:
    """The work that is done in reply to one message. See `AsyncTurn`."""

    def __init__(self, session: Session, id: str) -> None:
        self.session, self.id = session, id
        self._loop, self._turn = session._loop, session._session.turn(id)

    def get(self) -> Record:
        return self._loop.block(self._turn.get())

    def result(self, *, after: Record | None = None, **wait: Unpack[Wait]) -> Record:
        return self._loop.block(self._turn.result(after=after, **wait))

    def interrupt(self) -> Record:
        return self._loop.block(self._turn.interrupt())

    def resume(self, *, raise_budget: float | None = None) -> "Turn":
        return self.session._turn(self._turn.resume(raise_budget=raise_budget))

    def events(self, *, after: str = "") -> Generator[Event]:
        return self._loop.iterate(self._turn.events(after=after))
