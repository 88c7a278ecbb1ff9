"""The slower crashes of two-phase commit: killed backends, and every cut of the decision log."""

import databases
import pytest
from banking import COMMIT, EACH, PREPARE, Bank, crash_at, held_transfer
from serving import wait_until
from sharding import Relay, run


@pytest.mark.parametrize("victim", [0, 1], ids=["postgres", "mariadb"])
def test_a_backend_is_killed_in_each_phase(smew, victim):
    """MariaDB must sync to keep a prepared transaction through a crash."""
    with databases.Postgres() as first, databases.MariaDB("--innodb-flush-log-at-trx-commit=1") as second:
        bank = Bank(smew, [first.database(), second.database()])
        server = bank.shards[victim].server
        with Relay(bank.shards[0]) as a, Relay(bank.shards[1]) as b, bank.serve([a.url, b.url]) as front:
            relay, made = (a, b)[victim], 0
            for words, reply in [
                ("INSERT", True),
                (PREPARE[victim], False),
                (PREPARE[victim], True),
                (COMMIT[victim], False),
                (COMMIT[victim], True),
            ]:
                with held_transfer(bank, front, [relay], [words], [reply]) as outcome:
                    server.kill()
                    relay.cut()
                    error = outcome.result()
                assert (error is None) == (words in COMMIT) and (not error or f'"s{victim + 1}"' in str(error))
                made += words in COMMIT
                server.start()
                with front.log_in("postgresql") as connection:  # a read waits for recovery
                    assert run(connection, f"SELECT balance FROM accounts WHERE id = {victim * 10 + 1}") == [
                        (100 + 7 * made * (2 * victim - 1),)
                    ]
                wait_until(lambda: not bank.in_doubt(), "recovery")
                assert bank.check() == made


def test_the_log_is_cut_at_every_byte_of_its_last_record(bank, relays):
    """Each cut has the backends as the crash left them: both prepared, under the record's id."""
    crash_at(bank, relays, COMMIT, EACH[0])
    whole = bank.log.read_bytes()
    start = whole.rindex(b"\nCOMMIT") + 1
    name = whole[start:].split(b"\t")[1].decode()
    for end in range(start, len(whole) + 1):
        bank.log.write_bytes(whole[:end])
        assert bank.in_doubt() == 2
        wait_until(bank.recover, "recovery")
        assert bank.check() == (end == len(whole))
        if end < len(whole):
            assert bank.log.read_bytes() == whole[:start]
            work = [
                [
                    f"UPDATE accounts SET balance = balance + {n} WHERE id = {a}",
                    f"INSERT INTO entries VALUES ({a}, 1, {n})",
                ]
                for a, n in ((1, -7), (11, 7))
            ]
            bank.shards[0].run("BEGIN", *work[0], f"PREPARE TRANSACTION '{name}.0'")
            bank.shards[1].run(f"XA START '{name}','1'", *work[1], f"XA END '{name}','1'", f"XA PREPARE '{name}','1'")
    completed = bank.log.read_bytes()
    assert completed.startswith(whole + b"COMPLETE")
    bank.log.write_bytes(completed[:-5])
    with bank.serve() as front:
        assert not bank.attempt(front)
    assert bank.check() == 2 and bank.log.read_bytes().startswith(completed + b"COMMIT")


def test_the_log_compacts_itself(bank):
    with bank.serve() as front, front.log_in("postgresql") as connection:
        header = bank.log.read_text()
        for _ in range(1100):
            run(connection, "UPDATE accounts SET balance = balance WHERE id IN (1, 11)")
    assert bank.log.read_text().startswith(header) and 100 < bank.log.read_text().count("\n") < 200
