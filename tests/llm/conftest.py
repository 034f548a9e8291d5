import pytest

from equipoise.llm import open_llm
from equipoise.llm.hosted import batches, throttle
from tests.llm.server import ScriptedServer


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(throttle, "FIRST_PAUSE", 0.005)
    monkeypatch.setattr(batches, "FIRST_WAIT", 0.002)


@pytest.fixture
def server():
    """It answers with the prompt in capitals until a test gives it another script."""
    with ScriptedServer() as server:
        yield server


@pytest.fixture(params=["openai", "anthropic"])
def protocol(request):
    return request.param


@pytest.fixture
def connect(server, protocol):
    """Open the scripted model anew, as another run of a command would."""

    def connect(model="scripted", **options):
        return open_llm(f"{protocol}:{model}", base_url=server.url, **options)

    return connect
