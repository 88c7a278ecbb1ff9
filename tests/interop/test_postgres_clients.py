"""Each driver does the same on smew and on a real PostgreSQL, and must see the same."""

import datetime
import json
import os
import subprocess

import pandas as pd
import pytest
import sqlalchemy as sa
from harness import ROOT
from pgwire import SHOP
from sqlalchemy import orm


def url(database, scheme="postgresql"):
    return f"{scheme}://{database.user}:{database.password}@{database.host}:{database.port}/{database.name}"


@pytest.fixture
def shops(door, postgres):
    for database in (door, postgres):
        database.run(*SHOP.split(";"))
    return door, postgres


@pytest.fixture
def engine(door):
    made = sa.create_engine(url(door, "postgresql+psycopg"))
    yield made
    made.dispose()


def test_node_postgres(door, postgres):
    environment = {**os.environ, "NODE_PATH": str(ROOT / ".deps/node/node_modules"), "TZ": "Asia/Kolkata"}
    ours, theirs = (
        json.loads(
            subprocess.check_output(
                ["node", ROOT / "tests/interop/node/postgres.cjs", url(database)], env=environment, timeout=300
            )
        )
        for database in (door, postgres)
    )
    assert theirs[-1][2] == [{"count": "2", "sum": "1.50", "next": 42}]
    assert ours == theirs


def test_pgjdbc(shops, java):
    urls = [f"jdbc:postgresql://{d.host}:{d.port}/{d.name}?user={d.user}&password={d.password}" for d in shops]
    ours, theirs, _ = java("PgJdbc.java", *urls).split("=====\n")
    assert "timed out 57014" in theirs
    assert ours.splitlines() == theirs.splitlines()


def reflect(database):
    engine = sa.create_engine(url(database, "postgresql+psycopg"))
    inspector = sa.inspect(engine)
    seen = [
        inspector.get_schema_names(),
        inspector.get_view_names(),
        inspector.get_sequence_names(),
        inspector.get_enums(),
    ]
    seen += [inspector.has_table("orders"), inspector.has_table("nothing"), inspector.default_schema_name]
    questions = (
        "columns",
        "pk_constraint",
        "foreign_keys",
        "indexes",
        "unique_constraints",
        "check_constraints",
        "table_comment",
    )
    for schema in (None, "archive"):
        for table in sorted(inspector.get_table_names(schema)):
            seen += [repr(getattr(inspector, f"get_{question}")(table, schema)) for question in questions]
    metadata = sa.MetaData()
    metadata.reflect(engine, views=True)
    engine.dispose()
    return [*seen, sorted(metadata.tables)]


def test_sqlalchemy_reflects_the_same(shops):
    ours, theirs = map(reflect, shops)
    assert theirs[-1] == ["customers", "names", "orders"]
    assert ours == theirs


def test_pandas_writes_and_reads_a_frame(engine):
    frame = pd.DataFrame({
        "n": [1, 2, 3], "Ratio %": [0.5, None, -1e300], "text": ["it's", None, "é\n"], "ok": [True, False, True],
        "at": pd.to_datetime(["2026-01-01 00:00:00.25"] * 3, utc=True),
    })  # fmt: skip
    for way, method in (("fail", None), ("replace", "multi"), ("append", None)):
        frame.to_sql("Frame", engine, index=False, if_exists=way, method=method)
    pd.testing.assert_frame_equal(pd.read_sql_table("Frame", engine), pd.concat([frame, frame], ignore_index=True))
    found = pd.read_sql(
        sa.text('SELECT n, count(*) FROM "Frame" WHERE n > :least GROUP BY n ORDER BY n'), engine, params={"least": 1}
    )
    assert found.values.tolist() == [[2, 2], [3, 2]]


def test_pandas_reads_loaded_events_in_chunks(door, engine):
    door.http.insert("events", [{"n": n, "http": {"status": 200 + n % 2}, "tags": ["a"]} for n in range(5000)])
    with engine.connect().execution_options(stream_results=True) as connection:
        chunks = list(pd.read_sql("events", connection, chunksize=2000))
    assert [len(chunk) for chunk in chunks] == [2000, 2000, 1000]
    assert chunks[2].iloc[-1].to_dict() == {"n": 4999, "http.status": 201, "tags": ["a"]}


class Base(orm.DeclarativeBase):
    pass


class Note(Base):
    __tablename__ = "notes"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    title: orm.Mapped[str] = orm.mapped_column(sa.String(20), index=True)
    due: orm.Mapped[datetime.date | None]


def test_the_orm_creates_changes_and_drops(engine):
    Base.metadata.create_all(engine)
    with orm.Session(engine) as session:
        notes = [Note(title="a"), Note(title="b", due=datetime.date(2026, 2, 28))]
        session.add_all(notes)
        session.commit()
        notes[0].title = "changed"
        session.commit()
        assert [(n.id, n.title) for n in session.scalars(sa.select(Note).order_by(Note.id))] == [
            (1, "changed"),
            (2, "b"),
        ]
    Base.metadata.drop_all(engine)
    assert not sa.inspect(engine).has_table("notes")
