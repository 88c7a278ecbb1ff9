import pytest
from harness import Smew
from serving import Server


@pytest.fixture
def smew(tmp_path):
    return Smew(tmp_path)


@pytest.fixture
def serve(smew):
    """Starts servers on smew's database: serve("--async"). Each must then stop cleanly, unless it was killed."""
    started = []

    def start(*options, **settings):
        started.append(Server(smew, *options, **settings))
        return started[-1]

    yield start
    for server in started:
        server.stop()


@pytest.fixture
def server(serve):
    return serve()
