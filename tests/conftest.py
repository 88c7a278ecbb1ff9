import subprocess

import databases
import lakes
import pytest
from banking import Bank
from harness import ROOT, Smew
from kafka_server import KafkaServer
from pgwire import PostgresDoor
from serving import Server
from sharding import Relay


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


@pytest.fixture(scope="session")
def java():
    """Runs a program of tests/interop/java/ with the JDBC drivers, and gives its output: java("A.java", url)."""

    def run(name, *args):
        quick_start = (
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-Dfile.encoding=UTF-8",
            "-Dstdout.encoding=UTF-8",
        )
        command = ["java", *quick_start, "-cp", f"{ROOT}/.deps/java/*", ROOT / "tests/interop/java" / name]
        done = subprocess.run([*command, *map(str, args)], capture_output=True, text=True, timeout=600, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def postgres_server():
    """Shared by all tests: take a database() of your own. A test that kills it must start() it again."""
    with databases.Postgres() as started:
        yield started


@pytest.fixture(scope="session")
def mariadb_server():
    """Shared like postgres_server."""
    with databases.MariaDB() as started:
        yield started


@pytest.fixture(scope="session")
def s3():
    """Shared like postgres_server: take a data_path() of your own."""
    with lakes.SeaweedFS() as started:
        yield started


@pytest.fixture
def postgres(postgres_server):
    return postgres_server.database()


@pytest.fixture
def mariadb(mariadb_server):
    return mariadb_server.database()


@pytest.fixture(scope="session")
def kafka():
    """Apache Kafka, for interop tests: take a topic() of your own. A test that kills it must start() it again."""
    with KafkaServer() as started:
        yield started


@pytest.fixture(scope="session")
def postgres_door(tmp_path_factory):
    """One smew that speaks PostgreSQL, shared by all tests."""
    with PostgresDoor(Smew(tmp_path_factory.mktemp("postgres-door"))) as started:
        yield started


@pytest.fixture
def door(postgres_door):
    """That server, with an empty database."""
    postgres_door.clear()
    return postgres_door


@pytest.fixture(scope="session")
def mysql_server(tmp_path_factory):
    """One smew that speaks MySQL and HTTP, for tests that keep to databases of their own."""
    server = Server(Smew(tmp_path_factory.mktemp("mysql")), listeners=("http", "mysql"))
    yield server
    server.stop()


@pytest.fixture
def bank(smew, postgres, mariadb):
    yield Bank(smew, [postgres, mariadb])
    # A test that fails must leave nothing prepared on the shared servers.
    for (name,) in postgres.run("SELECT gid FROM pg_prepared_xacts"):
        postgres.run(f"ROLLBACK PREPARED '{name}'")
    for *_, name in mariadb.run("XA RECOVER FORMAT = 'SQL'"):
        mariadb.run(f"XA ROLLBACK {name}")


@pytest.fixture
def relays(bank):
    with Relay(bank.shards[0]) as first, Relay(bank.shards[1]) as second:
        yield first, second
