import itertools
import json
import random
import uuid
from collections.abc import AsyncGenerator, Callable, Mapping
from typing import Literal

import anyio
import httpx
from httpx_sse import EventSource
from pydantic import BaseModel, TypeAdapter, ValidationError

from ._errors import PerdureError, UnconfirmedError, error_of
from .models import Event, Problem, UnknownEvent

Token = str | Callable[[], str] | None

# Longer than a wait, and than three of a stream's signs of life.
SILENCE = 50

_events: TypeAdapter[Event] = TypeAdapter(Event)


async def _back_off(failures: int) -> None:
    await anyio.sleep(min(0.1 * 2 ** min(failures, 10), 5) * random.uniform(0.5, 1))


def _unreached(status: int, detail: str) -> PerdureError:
    return error_of(Problem(type="urn:perdure:unreached", title=detail, status=status, detail=detail))


def _refusal(response: httpx.Response) -> PerdureError:
    if response.headers.get("Content-Type") == "application/problem+json":
        return error_of(Problem.model_validate_json(response.content))
    return _unreached(response.status_code, f"something other than the gateway answered {response.status_code}")


def _event(data: str) -> Event:
    try:
        return _events.validate_json(data)
    except ValidationError:
        raw = json.loads(data)
        return UnknownEvent(id=raw["id"], turn_id=raw.get("turn_id"), kind=raw["type"], raw=raw)


class Http:
    def __init__(self, url: str, token: Token, retry_for: float) -> None:
        if not url.lower().startswith(("http://", "https://")):
            raise ValueError("the gateway's URL must start with http:// or https://")
        # Streams and waits each hold a connection, and must not keep a claim from being renewed.
        self.client = httpx.AsyncClient(
            base_url=url.rstrip("/") + "/v1", timeout=SILENCE, limits=httpx.Limits(max_connections=None)
        )
        self._token, self._retry_for = token, retry_for

    def _headers(self, more: Mapping[str, str]) -> dict[str, str]:
        token = self._token() if callable(self._token) else self._token
        return {**more, "Authorization": f"Bearer {token.strip()}"} if token else {**more}

    async def request(
        self, method: Literal["GET", "POST"], path: str, body: BaseModel | None = None, key: str | None = None, **query: str
    ) -> bytes:
        """Repeats a request with one key until the gateway has confirmed or refused it."""
        key = key or uuid.uuid4().hex
        headers = {"Content-Type": "application/json", "Idempotency-Key": key} if method == "POST" else {}
        content = body.model_dump_json(by_alias=True, exclude_none=True) if body else None
        give_up_at = anyio.current_time() + self._retry_for
        failures = 0
        while True:
            try:
                response = await self.client.request(method, path, params=query, content=content, headers=self._headers(headers))
                if response.is_success:
                    return response.content
                error = _refusal(response)
            except httpx.LocalProtocolError:
                raise ValueError("a key or a token holds a character that a header cannot") from None
            except httpx.TransportError as cause:
                error = _unreached(503, "the gateway cannot be reached")
                error.__cause__ = cause
            if not isinstance(error, UnconfirmedError):
                raise error
            error.problem.idempotency_key = key
            # With no worker, a misspelt agent would look like a hang.
            if anyio.current_time() >= give_up_at or (error.code == "no_worker" and failures >= 2):
                raise error
            await _back_off(failures)
            failures += 1

    async def follow(self, path: str, after: str) -> AsyncGenerator[Event]:
        """Yields each event once, through any outage, until the gateway says that no more will come."""
        failures = itertools.count()
        while True:
            try:
                headers = self._headers({"Accept": "text/event-stream"})
                async with self.client.stream("GET", path + "/events", params={"after": after}, headers=headers) as response:
                    if response.status_code == httpx.codes.NO_CONTENT:
                        return
                    if not response.is_success:
                        await response.aread()
                        raise _refusal(response)
                    async for message in EventSource(response).aiter_sse():
                        if message.event == "problem":
                            raise error_of(Problem.model_validate_json(message.data))
                        if message.data:
                            event = _event(message.data)
                            after, failures = event.id, itertools.count()
                            yield event
            except (UnconfirmedError, httpx.NetworkError, httpx.TimeoutException, httpx.RemoteProtocolError, httpx.ProxyError):
                pass
            await _back_off(next(failures))
