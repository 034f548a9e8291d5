"""Rate limits, outages and mistakes: a run rides them out, or stops with one line."""

import socket
import threading
import time
from collections import Counter

import pytest

from equipoise.errors import UserError
from equipoise.llm import open_llm
from equipoise.llm.hosted import dispatcher
from equipoise.llm.hosted.throttle import Throttle
from tests.llm.asking import capitals, number, numbered, texts
from tests.llm.server import DROP, Error, Truncated


@pytest.mark.parametrize(
    "fault",
    [
        Error(429),
        Error(429, "Check your plan and billing details. Please retry in 2s."),
        Error(529),
        Error(502, "The request took too long."),
        DROP,
        Truncated(b'{"id": "rep'),
    ],
    ids=["429", "429-billing", "529", "502", "dropped", "truncated"],
)
def test_passing_faults_lose_no_request(server, connect, fault):
    tries = Counter()

    def twice_bad(call):
        tries[call.prompt] += 1
        return fault if tries[call.prompt] <= 2 else call.prompt.upper()

    server.script = twice_bad
    assert texts(connect().complete(numbered(4))) == capitals(4)
    assert len(server.calls) == 12


def test_a_request_that_times_out_is_sent_again(server, connect):
    over = threading.Event()
    server.script = lambda call: DROP if len(server.calls) == 2 and over.wait(20) else "Yes."
    assert texts(connect(timeout=0.5).complete(numbered(2))) == ["Yes."] * 2
    over.set()


def test_retry_after_is_obeyed(server, connect):
    times = []

    def busy_once(call):
        times.append(time.monotonic())
        return Error(429, headers={"retry-after": "0.2"}) if len(times) == 1 else "Yes."

    server.script = busy_once
    connect().complete(numbered(2))
    assert times[1] - times[0] >= 0.2


def test_requests_go_side_by_side_up_to_the_concurrency(server, connect):
    together, seats = threading.Barrier(4, timeout=20), threading.Semaphore(4)

    def in_fours(call):
        if not seats.acquire(blocking=False):
            return "Too many."
        if number(call):  # the first goes alone
            together.wait()
        seats.release()
        return call.prompt.upper()

    server.script = in_fours
    assert texts(connect(concurrency=4).complete(numbered(13))) == capitals(13)


def test_concurrency_falls_to_what_the_server_takes(server):
    seats = threading.Semaphore(4)

    def four_at_once(call):
        if not seats.acquire(blocking=False):
            return Error(429)
        time.sleep(0.03)
        seats.release()
        return call.prompt.upper()

    server.script = four_at_once
    llm = open_llm("openai:scripted", base_url=server.url, concurrency=32)
    assert texts(llm.complete(numbered(100))) == capitals(100)
    assert len(server.calls) < 200


def test_the_throttle_halves_once_for_a_wave_of_refusals_and_grows_back():
    throttle, sent = Throttle(32), time.monotonic()
    for _ in range(20):
        throttle.slow_down(sent, None, longest=1)
    assert throttle.limit == 16
    for _ in range(500):
        throttle.speed_up()
    assert throttle.limit == 32


@pytest.mark.parametrize(
    ("fault", "mend"),
    [
        (Error(401, "Bad key."), "EQUIPOISE_API_KEY"),
        (Error(403), "may use"),
        (Error(404, "model: scripted"), "model's name"),
        (Error(400, "The model `scripted` does not exist"), "model's name"),
        (Error(400, "Your credit balance is too low"), "Add credit"),
        (Error(429, "insufficient_quota"), "Add credit"),
        (Error(429, headers={"retry-after": "86400"}), "again later"),
    ],
)
def test_what_would_fail_every_request_stops_the_run_at_the_first(server, connect, fault, mend):
    server.script = lambda call: fault
    with pytest.raises(UserError, match=mend):
        connect().complete(numbered(50))
    assert len(server.calls) == 1


@pytest.mark.parametrize("fault", [Error(500), b"<html>Welcome</html>", {"status": "ok"}])
def test_a_server_that_never_replies_is_given_up_quickly(server, connect, fault):
    server.script = lambda call: fault
    with pytest.raises(UserError, match=r"127\.0\.0\.1"):
        connect().complete(numbered(500))
    assert len(server.calls) < 50


def test_a_server_that_breaks_stops_the_run_and_the_replies_so_far_are_kept(
    server, connect, monkeypatch
):
    monkeypatch.setattr(dispatcher, "PATIENCE", 0.1)
    server.script = lambda call: call.prompt.upper() if number(call) < 5 else Error(500)
    with pytest.raises(UserError, match="replies so far are kept"):
        connect(concurrency=2).complete(numbered(500))
    assert connect().estimate(numbered(500), 10).cached == 5


def test_a_server_that_is_down_is_reported_on_opening(protocol):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(UserError, match=r"cannot be reached.*server is running"):
            open_llm(f"{protocol}:small", base_url=url)


@pytest.mark.parametrize(
    ("answer", "refused"),
    [
        (Error(401, "Bad key."), True),
        (Error(404, "The model 'scripted' does not exist"), True),
        (Error(401, "Missing scopes: api.model.read"), False),
        (Error(404, "Cannot GET /v1/models/scripted"), False),
        (Error(500), False),
    ],
)
def test_opening_refuses_only_a_plainly_wrong_key_or_model(server, connect, answer, refused):
    server.intercept = lambda method, path, respond: answer if method == "GET" else respond()
    if refused:
        with pytest.raises(UserError, match=answer.message[:7]):
            connect()
    else:
        assert texts(connect().complete(numbered(1))) == capitals(1)


@pytest.mark.parametrize(
    ("spec", "options", "mend"),
    [
        ("gpt-5", {}, "does not name an LLM"),
        ("openai:", {}, "does not name an LLM"),
        ("claude", {}, "Set ANTHROPIC_API_KEY"),
        ("openai:gpt-5-mini", {}, "Set OPENAI_API_KEY"),
        ("openai:small", {"base_url": "localhost:8000"}, "not an HTTP address"),
        ("openai:small", {"base_url": "http://localhost:port"}, "not an HTTP address"),
        ("local:./absent", {}, "no folder ./absent"),
        ("local", {"batch": True}, "--batch is for"),
        ("local", {"max_cost": float("nan")}, "--max-cost cannot be"),
        ("local", {"concurrency": 0}, "--concurrency must be"),
    ],
)
def test_mistakes_are_refused_on_opening(spec, options, mend):
    with pytest.raises(UserError, match=mend):
        open_llm(spec, **options)
