"""A batch is picked up again, and never submitted twice."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from equipoise.errors import UserError
from equipoise.llm import Request, open_llm
from equipoise.llm.hosted import batches
from tests.llm.asking import capitals, numbered, texts
from tests.llm.server import DROP, Error, Truncated


def is_submission(method, path):
    return method == "POST" and path.endswith("batches")


def restore(server):
    server.intercept = lambda method, path, respond: respond()


def leave_open(server, llm, requests, fault=DROP):
    """Submit a batch, and lose the server before its results are fetched."""
    server.intercept = lambda method, path, respond: fault if method == "GET" else respond()
    with pytest.raises(UserError):
        llm.complete(requests)
    restore(server)


def test_a_batch_is_waited_for(server, connect, capsys):
    server.hold, polls = True, []

    def end_at_the_third_poll(method, path, respond):
        polls.append(path)
        server.hold = sum("batches/" in path for path in polls) < 3
        return respond()

    server.intercept = end_at_the_third_poll
    assert texts(connect(batch=True).complete(numbered(3))) == capitals(3)
    assert "the same command picks it up" in capsys.readouterr().err


@pytest.mark.parametrize("fault", [DROP, Error(400), Error(401)])
@pytest.mark.parametrize("batch", [True, False])
def test_an_open_batch_is_picked_up_with_or_without_the_option(server, connect, batch, fault):
    leave_open(server, connect(batch=True), numbered(5), fault)
    assert texts(connect(batch=batch).complete(numbered(7)[3:])) == capitals(7)[3:]
    assert texts(connect(batch=batch).complete(numbered(7))) == capitals(7)
    assert len(server.calls) == 7


@pytest.mark.parametrize("arrived", [True, False])
@pytest.mark.parametrize("fault", [DROP, Error(500)])
def test_a_submission_with_no_answer_is_looked_for_before_it_is_sent_again(
    server, connect, arrived, fault
):
    connect(batch=True).complete([Request(prompt=f"other {n}") for n in range(3)])

    def lose_the_answer(method, path, respond):
        if not is_submission(method, path):
            return respond()
        restore(server)
        if arrived:
            respond()
        return fault

    server.intercept = lose_the_answer
    assert texts(connect(batch=True).complete(numbered(3))) == capitals(3)
    assert len(server.batches) == 2


def test_results_that_break_off_are_fetched_again(server, connect):
    def break_off(method, path, respond):
        if not path.endswith(("results", "content")):
            return respond()
        restore(server)
        return Truncated(respond()[:-40])

    server.intercept = break_off
    assert texts(connect(batch=True).complete(numbered(3))) == capitals(3)
    assert len(server.batches) == 1


def test_two_runs_at_once_submit_no_request_twice(server, connect):
    together = threading.Barrier(2)

    def run(count):
        llm = connect(batch=True)
        together.wait()
        return texts(llm.complete(numbered(count)))

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(run, [6, 8])) == [capitals(6), capitals(8)]
    assert len(server.calls) == 8


def test_many_requests_go_in_several_batches(server, connect, monkeypatch):
    monkeypatch.setattr(batches, "MOST_REQUESTS", 4)
    assert texts(connect(batch=True).complete(numbered(10))) == capitals(10)
    assert [len(batch["results"]) for batch in server.batches.values()] == [4, 4, 2]


def test_a_batch_that_the_provider_no_longer_has_is_replaced(server, connect, capsys):
    leave_open(server, connect(batch=True), numbered(3))
    server.batches.clear()
    assert texts(connect(batch=True).complete(numbered(3))) == capitals(3)
    assert "no longer has batch" in capsys.readouterr().err


def test_a_batch_whose_results_claude_has_archived_is_replaced(server, capsys):
    llm = open_llm("anthropic:scripted", base_url=server.url, batch=True)
    leave_open(server, llm, numbered(3))
    archived = {"archived_at": "2026-01-01T00:00:00Z", "results_url": None}
    server.intercept = lambda _, path, respond: (
        respond() | archived if path.endswith("batch-0") else respond()
    )
    assert texts(llm.complete(numbered(3))) == capitals(3)
    assert "no longer has batch" in capsys.readouterr().err


def test_a_server_that_loses_each_batch_is_not_sent_more(server, connect):
    leave_open(server, connect(batch=True), numbered(3), Error(404))
    assert len(server.batches) == 1


def test_a_batch_that_openai_will_not_run_gives_its_reason_once(server):
    failed = {"status": "failed", "errors": {"data": [{"message": "Enqueued token limit."}]}}
    llm = open_llm("openai:scripted", base_url=server.url, batch=True)
    server.intercept = lambda method, _, respond: respond() | (failed if method == "GET" else {})
    with pytest.raises(UserError, match="Enqueued token limit"):
        llm.complete(numbered(2))
    restore(server)
    assert texts(llm.complete(numbered(2))) == capitals(2)


def test_a_server_with_no_batch_api_says_so(server, connect):
    server.intercept = lambda *_: Error(404, "Not Found")
    with pytest.raises(UserError, match="Leave out --batch"):
        connect(batch=True).complete(numbered(2))
    restore(server)
    assert texts(connect().complete(numbered(2))) == capitals(2)
