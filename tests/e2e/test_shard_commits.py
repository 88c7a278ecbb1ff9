"""Bank transfers between a PostgreSQL shard and a MariaDB one, with smew, the backends and the log failing."""

import random
import resource
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import databases
import pytest
from banking import COMMIT, EACH, MAPS, PREPARE, Bank, crash_at, held_transfer
from serving import wait_until
from sharding import FAILURES, code_of, run, shard_options


@pytest.mark.threads
def test_concurrent_transfers_from_both_dialects_keep_the_total(bank):
    def work(seed):
        rng = random.Random(seed)
        with front.log_in(["mysql", "postgresql"][seed % 2]) as connection:
            for _ in range(25):
                bank.transfer(connection, *rng.sample(range(20), 2), rng.randrange(9))

    with bank.serve() as front, ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert bank.check() == 100
    records = [line.rpartition("\t") for line in bank.log.read_text().splitlines()]
    assert all(f"{zlib.crc32(body.encode()):08x}" == checksum for body, _, checksum in records)
    kinds = [body.split("\t")[0] for body, _, _ in records]
    assert 20 < kinds.count("COMMIT") == kinds.count("COMPLETE") < 100  # one backend needs no record


@pytest.mark.parametrize("words", [PREPARE, COMMIT], ids=["prepare", "commit"])
def test_smew_is_killed_at_each_step(bank, relays, words):
    for done, replies in enumerate(EACH, 1):
        crash_at(bank, relays, words, replies)
        assert bank.in_doubt() == (sum(replies) if words is PREPARE else 2 - sum(replies))
        with bank.serve() as front, front.log_in("mysql") as connection:
            seen = [run(connection, f"SELECT balance FROM accounts WHERE id = {key}")[0][0] for key in (1, 11)]
            wait_until(lambda: not bank.in_doubt(), "recovery")
        made = done if words is COMMIT else 0
        assert bank.check() == made and seen == [100 - 7 * made, 100 + 7 * made]


def test_smew_is_killed_before_the_commit_and_after_it(bank, relays):
    with bank.serve([relay.url for relay in relays]) as front:
        assert not bank.attempt(front)
        with held_transfer(bank, front, relays[1:], ["XA END"], [True]) as outcome:
            front.kill()
            assert outcome.result()
    relays[1].cut()
    assert bank.log.read_text().count("\nCOMMIT") == 1 and "COMPLETE" not in bank.log.read_text()
    bank.urls = [relay.url for relay in relays]
    assert bank.recover() and bank.check() == 1
    assert bank.log.read_text().count("\nCOMPLETE") == 1


def test_damage_before_the_last_record_stops_smew(bank, smew):
    with bank.serve() as front:
        assert not bank.attempt(front) and not bank.attempt(front)
    whole = bank.log.read_bytes()
    for damaged in (
        b"",
        whole[:20],
        whole.replace(b"s1", b"s7", 1),
        whole[::-1].replace(b"\n", b" ", 2)[::-1][:-1] + b"\n",
    ):
        bank.log.write_bytes(damaged)
        assert (
            "is damaged at line" in smew.run("serve", "--http", "0", *shard_options(bank.urls, MAPS), status=1).stderr
        )
        assert bank.log.read_bytes() == damaged


def test_a_lost_log_is_not_an_empty_one(bank, relays, smew):
    crash_at(bank, relays, COMMIT, (True, False))
    saved = bank.log.read_bytes()
    listed = smew.run("shards", *shard_options(bank.urls, []), "--format", "csv").stdout.splitlines()
    assert [line.split(",")[2:4] for line in listed[1:3]] == [["up", "0"], ["up", "1"]] and listed[-1].endswith(
        ",s2,commit"
    )
    bank.log.unlink()
    with bank.serve():
        assert "left alone" in smew.run("shards").stdout
        assert (
            "another process"
            in smew.run(
                "--db", "b.duckdb", "serve", "--decision-log", bank.log, *shard_options(bank.urls, MAPS), status=1
            ).stderr
        )
    assert bank.in_doubt() == 1
    bank.log.write_bytes(saved)
    smew.run("shards", *shard_options(bank.urls[:1] + [bank.shards[0].server.database().url], []), "--recover")
    assert bank.log.read_bytes() == saved  # another server under the same name completes nothing
    wait_until(bank.recover, "recovery")
    assert bank.check() == 1


def test_a_branch_whose_connection_lingers_is_not_taken_for_committed(bank, relays):
    with bank.serve([relay.url for relay in relays]) as front, held_transfer(bank, front, relays, COMMIT, EACH[0]):
        lingering = relays[1].held[0]
        relays[1].muted = lingering
        front.kill()
    relays[1].cut(keeping=lingering)
    bank.urls = [relay.url for relay in relays]
    assert not bank.recover() and bank.in_doubt() == 1 and "COMPLETE" not in bank.log.read_text()
    with bank.serve():
        relays[1].cut()
        wait_until(lambda: not bank.in_doubt(), "recovery to try again")
    assert bank.check() == 1


def test_recovery_leaves_a_live_transaction_alone(bank, relays):
    with (
        bank.serve([relay.url for relay in relays]) as front,
        held_transfer(bank, front, relays, PREPARE, EACH[3]) as outcome,
    ):
        own = bank.log.read_text().split("\t")[2]
        bank.shards[0].run("BEGIN", f"PREPARE TRANSACTION 'smew-{own}-dead-1.0'")
        wait_until(lambda: front.events("recovery rolled back a transaction"), "a round of recovery")
        assert bank.in_doubt() == 2
        for relay in relays:
            relay.release()
        assert outcome.result() is None
    assert bank.check() == 1


def test_a_phase_that_takes_too_long_ends(bank, relays):
    with bank.serve([relays[0].url + "?phase_timeout=3", relays[1].url]) as front:
        for words, is_made in (PREPARE[0], False), (COMMIT[0], True):
            with held_transfer(bank, front, relays[:1], [words], [not is_made]) as outcome:
                error = outcome.result()
            assert error is None if is_made else '"s1" did not answer in 3 s' in str(error)
            wait_until(lambda: not bank.in_doubt(), "recovery")
            assert bank.check() == is_made


@pytest.mark.unsanitized
def test_nothing_is_rolled_back_while_the_log_cannot_be_written(bank):
    with bank.serve() as front:
        assert not bank.attempt(front)
        resource.prlimit(front.process.pid, resource.RLIMIT_FSIZE, (10, resource.RLIM_INFINITY))
        errors = [str(bank.attempt(front))]
        if "outcome of the commit is unknown" in errors[0]:
            assert bank.in_doubt() == 2
        assert "File too large" in errors[0]
        resource.prlimit(front.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        wait_until(lambda: not bank.in_doubt(), "recovery")
        assert not bank.attempt(front)
    assert bank.check() == 2


def test_a_refusal_to_prepare_rolls_everything_back(smew, mariadb):
    with databases.Postgres("--max_prepared_transactions=0") as server:
        bank = Bank(smew, [server.database(), mariadb])
        with bank.serve() as front:
            assert front.events("a backend cannot take part in two-phase commit")[0]["backend"] == "s1"
            error = bank.attempt(front)
            assert code_of(error) == "55000" and "max_prepared_transactions" in str(error)
            with front.log_in("postgresql") as connection:
                bank.transfer(connection, 1, 2)
        assert bank.check() == 1


def test_a_deferred_constraint_fails_the_commit(bank):
    bank.shards[0].run("ALTER TABLE entries ADD UNIQUE (account, amount) DEFERRABLE INITIALLY DEFERRED")
    with bank.serve() as front:
        assert not bank.attempt(front)
        assert code_of(bank.attempt(front)) == "23505" and code_of(bank.attempt(front, "mysql")) == 1062
        with front.log_in("postgresql") as connection, pytest.raises(FAILURES, match="duplicate key"):
            run(connection, "INSERT INTO entries VALUES (1, 99, -7)")
    assert bank.check() == 1


@pytest.mark.threads
def test_deadlocks_end_within_a_server_and_across_two(bank):
    def cross(keys):
        with front.log_in("mysql") as connection:
            run(connection, "BEGIN")
            run(connection, f"UPDATE accounts SET balance = 0 WHERE id = {keys[0]}")
            barrier.wait(60)
            try:
                run(connection, f"UPDATE accounts SET balance = 0 WHERE id = {keys[1]}")
            except FAILURES as error:
                if code_of(error) == 1213:  # its transaction is over, as in MySQL
                    assert run(connection, "SELECT balance FROM accounts WHERE id = 15") == [(100,)]
                return code_of(error)
            finally:
                run(connection, "ROLLBACK")

    barrier = threading.Barrier(2)
    with bank.serve([url + "?lock_timeout=4" for url in bank.urls]) as front, ThreadPoolExecutor(2) as pool:
        assert set(pool.map(cross, [(11, 12), (12, 11)])) == {None, 1213}
        assert set(pool.map(cross, [(1, 2), (2, 1)])) == {None, 1213}
        assert 1205 in set(pool.map(cross, [(1, 11), (11, 1)]))
    assert bank.check() == 0


@pytest.mark.parametrize("locked", [0, 1])
def test_a_lock_on_one_shard_lasts_until_a_write_to_another_commits(bank, relays, locked):
    lock = f"SELECT balance FROM accounts WHERE id = {locked * 10} FOR UPDATE"
    written = relays[1 - locked]
    with bank.serve([relay.url for relay in relays]) as front, front.log_in("postgresql") as connection:
        for loses_lock in False, True:
            for sql in "BEGIN", lock, f"UPDATE accounts SET balance = balance + 1 WHERE id = {10 - locked * 10}":
                run(connection, sql)
            if loses_lock:
                relays[locked].cut()
                with pytest.raises(FAILURES, match=f'"s{locked + 1}"'):
                    run(connection, "COMMIT")
                continue
            written.hold("COMMIT")
            with ThreadPoolExecutor(1) as pool:
                commit = pool.submit(run, connection, "COMMIT")
                written.wait()
                try:
                    with pytest.raises(FAILURES, match="[Ll]ock"):
                        bank.shards[locked].run(f"{lock} NOWAIT")
                finally:
                    written.release()
                commit.result()
            assert bank.shards[locked].run(f"{lock} NOWAIT") == [(100,)]
    assert bank.shards[1 - locked].run("SELECT sum(balance) FROM accounts") == [(1001,)]


def test_a_transaction_that_lost_a_backend_cannot_commit(bank, relays):
    with bank.serve([relay.url for relay in relays]) as front, front.log_in("mysql") as connection:
        run(connection, "BEGIN")
        run(connection, "UPDATE accounts SET balance = 0")
        relays[1].cut()
        for sql in (
            "UPDATE accounts SET balance = 1 WHERE id = 11",
            "UPDATE accounts SET balance = 1 WHERE id = 1",
            "COMMIT",
        ):
            with pytest.raises(FAILURES, match='"s2"'):
                run(connection, sql)
        bank.transfer(connection)
    assert bank.check() == 1


@pytest.mark.parametrize("dialect", ["postgresql", "mysql"])
def test_rows_and_values_cross_between_the_kinds(bank, dialect):
    with bank.serve() as front, front.log_in(dialect) as connection:
        for key in 1, 11:
            assert (
                run(connection, "UPDATE accounts AS a SET balance = a.balance * %s - '5' WHERE a.id = %s", (2, key))
                == 1
            )
            assert (
                run(
                    connection,
                    "UPDATE accounts SET balance = CASE WHEN id = 0 THEN 0 ELSE floor(balance / 2.0)"
                    f" END WHERE id = {key}",
                )
                == 1
            )
        assert run(connection, "DELETE FROM accounts WHERE id NOT IN (1, 11)") == 18
        assert run(connection, "UPDATE accounts SET id = 13 - id") == 2
    assert [shard.run("SELECT * FROM accounts") for shard in bank.shards] == [[(2, 97)], [(12, 97)]]
