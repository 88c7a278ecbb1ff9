"""mysql2, Connector/J and SQLAlchemy. Where it can, a test asks for what the same program sees on a real MariaDB."""

import datetime
import json
import os
import subprocess
from decimal import Decimal

import pandas as pd
import pytest
import sqlalchemy as sa
from harness import ROOT
from mysql_wire import fresh_database
from serving import TOKEN
from sqlalchemy import orm


def test_mysql2_sees_what_it_sees_on_mariadb(mysql_server, mariadb):
    def observe(*args):
        environment = {**os.environ, "NODE_PATH": str(ROOT / ".deps/node/node_modules")}
        command = ["node", ROOT / "tests/interop/node/mysql.cjs", *map(str, args)]
        return json.loads(subprocess.check_output(command, env=environment, timeout=300))

    ours = observe(mysql_server.ports["mysql"], TOKEN, fresh_database(mysql_server))
    assert ours == observe(mariadb.port, mariadb.password, mariadb.name)
    assert ours["execute"][1][0]["big"] == "9007199254740993"


def test_connector_j_sees_what_it_sees_on_mariadb(mysql_server, mariadb, java):
    def url(port, database, password, options):
        return f"jdbc:mysql://127.0.0.1:{port}/{database}?user=smew&password={password}&{options}"

    modes = [
        "",
        "useServerPrepStmts=true&useCursorFetch=true",
        "useInformationSchema=false&rewriteBatchedStatements=true",
    ]
    ours = [url(mysql_server.ports["mysql"], fresh_database(mysql_server), TOKEN, mode) for mode in modes]
    real, *seen, _ = java("ConnectorJ.java", url(mariadb.port, mariadb.name, mariadb.password, ""), *ours).split(
        "====\n"
    )
    assert "primary [[id, 1, PRIMARY]]" in real
    for mode, lines in zip(modes, seen, strict=True):
        assert lines.splitlines() == real.splitlines(), mode


@pytest.fixture
def engine(mysql_server):
    port, database = mysql_server.ports["mysql"], fresh_database(mysql_server)
    made = sa.create_engine(f"mysql+pymysql://anyone:{TOKEN}@127.0.0.1:{port}/{database}")
    yield made
    made.dispose()


class Base(orm.DeclarativeBase):
    pass


class Author(Base):
    __tablename__ = "author"
    id = orm.mapped_column(sa.Integer, primary_key=True)
    name = orm.mapped_column(sa.String(40), nullable=False, unique=True)
    books = orm.relationship("Book")


class Book(Base):
    __tablename__ = "book"
    id = orm.mapped_column(sa.Integer, primary_key=True)
    author_id = orm.mapped_column(sa.ForeignKey("author.id"))
    price = orm.mapped_column(sa.Numeric(8, 2), index=True, server_default="1.50")
    printed = orm.mapped_column(sa.Date)


def test_sqlalchemy_creates_stores_and_reflects(engine):
    Base.metadata.create_all(engine)
    Base.metadata.create_all(engine)
    with orm.Session(engine) as session:
        session.add(Author(name="Ada", books=[Book(price=Decimal("9.99"), printed=datetime.date(1843, 9, 1)), Book()]))
        session.commit()
        total = sa.select(Author.name, sa.func.sum(Book.price)).join(Book).group_by(Author.name)
        assert session.execute(total).all() == [("Ada", Decimal("11.49"))]
        session.add(Author(name="Ada"))
        with pytest.raises(sa.exc.IntegrityError):
            session.commit()

    found = sa.MetaData()
    found.reflect(engine)
    book = found.tables["book"]
    assert [(c.name, str(c.type), c.nullable) for c in book.columns] == [
        ("id", "INTEGER", False),
        ("author_id", "INTEGER", True),
        ("price", "DECIMAL(8, 2)", True),
        ("printed", "DATE", True),
    ]
    assert book.c.id.primary_key and book.c.id.autoincrement is True
    assert [key.target_fullname for key in book.foreign_keys] == ["author.id"]
    assert "ix_book_price" in {index.name for index in book.indexes}
    assert [u["column_names"] for u in sa.inspect(engine).get_unique_constraints("author")] == [["name"]]
    Base.metadata.drop_all(engine)
    assert sa.inspect(engine).get_table_names() == []


def test_pandas_writes_a_frame_and_reads_it_and_a_load(mysql_server, engine):
    frame = pd.DataFrame(
        {
            "n": [1, 2],
            "x": [0.5, None],
            "s": ["é'", None],
            "ok": [True, False],
            "at": pd.to_datetime(["2026-01-31", None]),
        }
    )
    for _ in range(2):
        frame.to_sql("frame", engine, index=False, if_exists="replace")
    pd.testing.assert_frame_equal(pd.read_sql_table("frame", engine), frame, check_dtype=False)
    mysql_server.insert(f"{engine.url.database}.events", {"user": {"name": "ada"}, "tags": [1, 2], "ms": 1.5})
    assert pd.read_sql_table("events", engine).to_dict("records") == [{"user.name": "ada", "tags": [1, 2], "ms": 1.5}]
    assert pd.read_sql("SELECT user.name, sum(ms) FROM events GROUP BY 1", engine).values.tolist() == [["ada", 1.5]]
