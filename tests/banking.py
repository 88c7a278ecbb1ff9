"""A bank whose accounts lie on two shards, and ways to stop a transfer part of the way through its commit."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

from sharding import FAILURES, Front, prepared, run, shard_options

MAPS = ["accounts:id:range:9=s1,19=s2", "entries:account:range:9=s1,19=s2"]
PREPARE = ["PREPARE TRANSACTION", "XA PREPARE"]
COMMIT = ["COMMIT PREPARED", "XA COMMIT"]


class Bank:
    """Accounts 0 to 9 are on the first shard, and 10 to 19 on the second. A transfer leaves an entry on each."""

    def __init__(self, smew, shards):
        self.smew, self.shards = smew, shards
        self.log = smew.folder / "test.duckdb.decisions"
        self.acknowledged, self.numbers = set(), iter(range(1, 10**6))
        for i, shard in enumerate(shards):
            shard.run(
                "CREATE TABLE accounts (id int PRIMARY KEY, balance int)",
                "CREATE TABLE entries (account int, transfer int, amount int, PRIMARY KEY (account, transfer))",
                "INSERT INTO accounts VALUES " + ", ".join(f"({i * 10 + n}, 100)" for n in range(10)),
            )
        self.urls = [shard.url for shard in shards]

    def serve(self, urls=None, *options):
        return Front(self.smew, urls or self.urls, MAPS, *options)

    def transfer(self, connection, source=1, target=11, amount=7):
        number = next(self.numbers)
        run(connection, "BEGIN")
        for account, change in sorted([(source, -amount), (target, amount)]):
            run(connection, f"UPDATE accounts SET balance = balance + {change} WHERE id = {account}")
            run(connection, f"INSERT INTO entries VALUES ({account}, {number}, {change})")
        run(connection, "COMMIT")
        self.acknowledged.add(number)

    def attempt(self, front, dialect="postgresql"):
        """The error, or None if the transfer was acknowledged."""
        try:
            with front.log_in(dialect) as connection:
                self.transfer(connection)
        except FAILURES as error:
            return error
        return None

    def recover(self):
        self.smew.run("shards", *shard_options(self.urls, []), "--recover")
        return not self.in_doubt()

    def in_doubt(self):
        return sum(map(prepared, self.shards))

    def check(self):
        """Gives how many transfers took place."""
        balances, entries = (
            [row for shard in self.shards for row in shard.run(f"SELECT * FROM {t}")] for t in ("accounts", "entries")
        )
        assert sum(balance for _, balance in balances) == 2000
        assert all(balance == 100 + sum(e[2] for e in entries if e[0] == account) for account, balance in balances)
        made = {number for _, number, _ in entries}
        assert len(entries) == 2 * len(made) and self.acknowledged <= made
        assert not self.in_doubt()
        return len(made)


@contextlib.contextmanager
def held_transfer(bank, front, relays, words, replies):
    """Runs a transfer until each backend has been sent its words, or with its reply has carried them out."""
    for relay, text, reply in zip(relays, words, replies, strict=True):
        relay.hold(text, reply)
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(bank.attempt, front)
        for relay in relays:
            relay.wait()
        yield outcome


def crash_at(bank, relays, words, replies):
    with (
        bank.serve([relay.url for relay in relays]) as front,
        held_transfer(bank, front, relays, words, replies) as outcome,
    ):
        front.kill()
        assert outcome.result()
    for relay in relays:
        relay.cut()
    bank.urls = [relay.url for relay in relays]


EACH = [(False, False), (True, False), (False, True), (True, True)]
