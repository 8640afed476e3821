"""These run against a real gateway, which tests/clients sets up. Its model is scripted: "call NAME ARGUMENTS" calls a tool."""

import asyncio
import os
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass

import httpx
import pytest

import perdure
from perdure import Answer, AsyncPerdure, Blocked, Completed, Failed, Interrupted, Perdure, Running, Tool, models

URL, TOKEN, AGENT = os.environ["GATEWAY"], os.environ["TOKEN"], os.environ["AGENT"]


def control(what: str) -> None:
    httpx.post(f"{os.environ['CONTROL']}/{what}", timeout=90).raise_for_status()


@pytest.fixture
def client() -> Iterator[Perdure]:
    with Perdure(URL, TOKEN) as opened:
        yield opened


def test_an_approval_and_a_repeat(client: Perdure) -> None:
    key, message = uuid.uuid4().hex, 'call pay {"amount":9007199254740993}'
    blocked = client.run(AGENT, message, key=key, session={"title": "rent"})
    assert isinstance(blocked, Blocked)
    assert blocked.callbacks[0].input == {"amount": 9007199254740993}
    session = client.session(blocked.session_id)
    with pytest.raises(perdure.BusyError) as busy:
        session.run("hello")
    assert busy.value.problem.active_turn_id == blocked.turn_id
    assert isinstance(session.turn(blocked.turn_id).result(after=blocked, timeout=0.2), Blocked)

    session.answer(blocked.callbacks[0], Answer(decision="allow"))
    with pytest.raises(perdure.AlreadySettledError):
        session.answer(blocked.callbacks[0], Answer(decision="deny"))
    again = client.run(AGENT, message, key=key, session={"title": "rent"})
    assert (again.type, again.session_id, again.text) == ("completed", session.id, "saw: paid 9007199254740993")
    assert session.info().title == "rent"


def test_errors_have_types(client: Perdure) -> None:
    with pytest.raises(perdure.NotFoundError):
        client.session("no/such session?").info()
    with pytest.raises(perdure.InvalidRequestError, match="empty"):
        client.run(AGENT, " ")
    with pytest.raises(TypeError, match="permision_mode"):
        client.start_session(AGENT, permision_mode="deny")  # type: ignore[call-arg]
    with Perdure(URL, "wrong") as stranger, pytest.raises(perdure.AccessError):
        stranger.start_session(AGENT)
    with Perdure(os.environ["CONTROL"] + "/away", retry_for=0.2) as away, pytest.raises(perdure.UnconfirmedError) as lost:
        away.start_session(AGENT, key="mine")
    assert lost.value.key == "mine"


def test_an_event_an_interrupt_and_a_resume(client: Perdure) -> None:
    session = client.start_session(AGENT)
    turn = session.send('call agents.wait_for_event {"names":["shipped"],"timeout_seconds":600}')
    assert isinstance(turn.result(timeout=0.2), Running)
    session.send_event("shipped", payload={"parcel": 7})
    assert '"parcel":7' in turn.result().text
    assert isinstance(session.run("fail"), Failed)
    control("mend")
    assert isinstance(session.resume().result(), Completed)
    assert isinstance(session.send("hang").interrupt(), Interrupted)


@dataclass
class Place:
    city: str


def test_functions_are_tools(client: Perdure) -> None:
    def locate(near: Place, within: int = 5) -> Place:
        """Find the user."""
        return Place(f"{near.city} {within} {perdure.current_call().tool_call_id}")

    async def refuse() -> None:
        raise perdure.ToolError("No GPS.")

    def crash() -> None:
        raise KeyError("a secret")

    def wire() -> None:
        raise TimeoutError

    message = 'call locate {"near":{"city":"Lyon"}}; refuse {}; crash {}; wire {}'
    record = client.run(AGENT, message, tools=[Tool(locate, read_only=True), refuse, crash, wire])
    assert record.text.startswith('saw: {"city":"Lyon 5 call-1-1-1"} | No GPS. | The tool failed. | The outcome is unknown')
    assert [doubt.tool and doubt.tool.id for doubt in record.doubts or []] == ["client.wire"]


def test_a_restart_loses_and_repeats_nothing() -> None:
    runs: list[int] = []

    def ship(parcel: int) -> str:
        runs.append(parcel)
        control("restart")
        time.sleep(1)
        return "shipped"

    async def scene() -> None:
        async with AsyncPerdure(URL, TOKEN) as first, AsyncPerdure(URL, TOKEN) as second:
            session = await first.start_session(AGENT)
            turn = await session.send('call ship {"parcel":7}', tools=[ship])

            async def read() -> list[str]:
                return [event.id async for event in turn.events() if not isinstance(event, models.TextDelta)]

            rival = second.session(session.id).turn(turn.id)
            live, *records = await asyncio.gather(read(), turn.result(tools=[ship]), rival.result(tools=[ship]))
            assert [record.text for record in records if isinstance(record, Completed)] == ["saw: shipped"] * 2
            assert live == await read()

    asyncio.run(scene())
    assert runs == [7]


def test_a_result_that_json_cannot_hold_is_still_delivered(client: Perdure) -> None:
    def knot() -> object:
        loop: list[object] = []
        loop.append(loop)
        return loop

    assert client.run(AGENT, "call knot {}", tools=[knot]).text == "saw: [[...]]"


def test_a_slow_tool_keeps_its_claim(client: Perdure) -> None:
    def slow() -> str:
        time.sleep(5)
        return "done"

    assert client.run(AGENT, "call slow {}", tools=[slow], claim_seconds=4).text == "saw: done"


def test_a_process_that_dies_in_a_tool_leaves_a_doubt(client: Perdure) -> None:
    session = client.start_session(AGENT)
    dying = f"""
import os, perdure
def wire(): os.kill(os.getpid(), 9)
perdure.Perdure({URL!r}, {TOKEN!r}).session({session.id!r}).run("call wire {{}}", tools=[wire], claim_seconds=2)
"""
    assert subprocess.run([sys.executable, "-c", dying], check=False).returncode == -9

    def wire() -> None:
        pytest.fail("the call ran twice")

    turn = session.latest_turn()
    assert len(turn.result(tools=[wire]).doubts or []) == 1
    assert [event.type for event in turn.events()][-1] == "turn_ended"
