"""A made-up gateway: its files, and the answers that they should give, worked out by brute force."""

import base64
import hashlib
import itertools
import json
import sqlite3
from dataclasses import dataclass, field, replace

PARQUET, STABLE, NEW = range(3)
TRANSACTION = "id BLOB PRIMARY KEY, height, signature, owner_address, target, data_size, content_type, indexed_at"
ITEM = (
    "parent_id, root_transaction_id, anchor, signature_type, signature_offset, signature_size, owner_offset, owner_size"
)
SHARED = """
    PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
    CREATE TABLE wallets (address PRIMARY KEY, public_modulus);
    CREATE TABLE tag_names (hash PRIMARY KEY, name); CREATE TABLE tag_values (hash PRIMARY KEY, value);"""
CORE = f"""{SHARED}
    CREATE TABLE new_blocks (indep_hash PRIMARY KEY, height, previous_block, block_timestamp);
    CREATE TABLE stable_blocks (indep_hash, height PRIMARY KEY, previous_block, block_timestamp);
    CREATE TABLE new_block_transactions (transaction_id, block_transaction_index, height);
    CREATE TABLE new_transactions ({TRANSACTION}, last_tx, quantity, reward);
    CREATE TABLE stable_transactions ({TRANSACTION}, last_tx, quantity, reward, block_transaction_index);
    CREATE TABLE new_transaction_tags (tag_name_hash, tag_value_hash, transaction_id, transaction_tag_index, height);
    CREATE TABLE stable_transaction_tags (tag_name_hash, tag_value_hash, transaction_id, transaction_tag_index, height);
    CREATE INDEX a ON new_transaction_tags (transaction_id);
    CREATE INDEX b ON stable_transaction_tags (transaction_id);"""
BUNDLES = f"""{SHARED}
    CREATE TABLE new_data_items ({TRANSACTION}, {ITEM});
    CREATE TABLE stable_data_items ({TRANSACTION}, {ITEM}, block_transaction_index);
    CREATE TABLE new_data_item_tags (tag_name_hash, tag_value_hash, data_item_id, data_item_tag_index, height);
    CREATE TABLE stable_data_item_tags (tag_name_hash, tag_value_hash, data_item_id, data_item_tag_index, height);
    CREATE INDEX a ON new_data_item_tags (data_item_id); CREATE INDEX b ON stable_data_item_tags (data_item_id);"""
COLUMNS = {
    "blocks": "indep_hash:BLOB height:UBIGINT previous_block:BLOB block_timestamp:INTEGER",
    "transactions": "id:BLOB indexed_at:UBIGINT block_transaction_index:USMALLINT is_data_item:BOOLEAN target:BLOB "
    "quantity:DECIMAL(20,0) reward:DECIMAL(20,0) anchor:BLOB data_size:UBIGINT content_type:VARCHAR height:UBIGINT "
    "owner_address:BLOB parent:BLOB owner_offset:UBIGINT owner_size:UINTEGER owner:BLOB signature_offset:UBIGINT "
    "signature_size:UINTEGER signature_type:UINTEGER",
    "tags": "height:UBIGINT id:BLOB tag_index:USMALLINT tag_name:BLOB tag_value:BLOB",
}
FIELDS = """id anchor recipient signatureType owner { address } fee { winston } quantity { ar } data { size type }
    tags { name value } block { id height timestamp previous } bundledIn { id }"""
PAGE = """query ($ids: [ID!], $owners: [String!], $recipients: [String!], $tags: [TagFilter!], $bundledIn: [ID!],
    $block: BlockFilter, $first: Int, $after: String, $sort: SortOrder) {
  transactions(ids: $ids, owners: $owners, recipients: $recipients, tags: $tags, bundledIn: $bundledIn, block: $block,
    first: $first, after: $after, sort: $sort) {
    pageInfo { hasNextPage } edges { cursor node { FIELDS } } } }""".replace("FIELDS", FIELDS)


def b64(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def block_id(height):
    return hashlib.sha384(b"%d" % height).digest() if height >= 0 else None


def block_row(height):
    return [block_id(height), height, block_id(height - 1), 1_600_000_000 + height]


def block_node(height):
    return {
        "id": b64(block_id(height)),
        "height": height,
        "timestamp": 1_600_000_000 + height,
        "previous": b64(block_id(height - 1) or b""),
    }


@dataclass
class Row:
    id: bytes
    height: int | None
    index: int
    owner: bytes
    is_item: bool = False
    target: bytes | None = b""
    parent: bytes | None = None
    indexed_at: int = 0
    tags: list = field(default_factory=list)
    source: int = NEW

    def place(self):
        return (
            (1, self.indexed_at, self.id)
            if self.height is None
            else (0, self.height, self.index, self.is_item, self.id)
        )

    def amount(self):
        return None if self.is_item else int.from_bytes(self.id[: 1 + self.id[9] % 8], "big") * 5

    def node(self):
        amount = self.amount() or 0
        return {
            "id": b64(self.id),
            "anchor": b64(self.id[:2]),
            "recipient": b64(self.target or b""),
            "signatureType": 1 if self.is_item else None,
            "owner": {"address": b64(self.owner)},
            "fee": {"winston": str(amount)},
            "quantity": {"ar": f"{amount // 10**12}.{amount % 10**12:012}"},
            "data": {"size": str(self.id[0]), "type": "text/plain"},
            "tags": [{"name": name.decode(), "value": value.decode(errors="replace")} for name, value in self.tags],
            "block": None if self.height is None else block_node(self.height),
            "bundledIn": self.parent and {"id": b64(self.parent)},
        }

    def matches(self, filters):
        if "bundledIn" in filters and filters["bundledIn"] is None and self.is_item:
            return False
        for name, value in (
            ("ids", self.id),
            ("owners", self.owner),
            ("recipients", self.target),
            ("bundledIn", self.parent),
        ):
            wanted = filters.get(name)
            if (wanted or (name == "bundledIn" and wanted == [])) and (value is None or b64(value) not in wanted):
                return False
        low, high = (filters.get("block", {}).get(end) for end in ("min", "max"))
        if low and (self.height is None or self.height < low):
            return False
        if high is not None and high >= 0 and (self.height is None or self.height > high):
            return False
        return all(
            any((tag["name"].encode(), value.encode()) in self.tags for value in tag["values"])
            for tag in filters.get("tags", ())
        )


class Gateway:
    def __init__(self, smew):
        self.smew, self.rows, self.runs = smew, [], itertools.count()
        self.parquet, self.sqlite = smew.folder / "export [1]", smew.folder / "sqlite"
        self.parquet.mkdir()
        self.sqlite.mkdir()
        self.core, self.bundles = (
            sqlite3.connect(self.sqlite / name, check_same_thread=False) for name in ("core.db", "bundles.db")
        )
        self.core.executescript(CORE)
        self.bundles.executescript(BUNDLES)
        self.options = ("--parquet", self.parquet, "--sqlite", self.sqlite)

    def expected(self, filters):
        best = {}
        for row in sorted(self.rows, key=lambda row: (row.source, -row.indexed_at, -row.index)):
            if row.matches(filters):
                best.setdefault((row.id, row.height), row)
        mined = {row.id for row in self.rows if row.height is not None}
        rows = [row for row in best.values() if row.height is not None or row.id not in mined]
        return [row.node() for row in sorted(rows, key=Row.place, reverse=filters.get("sort") != "HEIGHT_ASC")]

    def commit(self):
        self.core.commit()
        self.bundles.commit()

    def tables(self, row):
        kind, age = "data_item" if row.is_item else "transaction", "new" if row.source == NEW else "stable"
        return self.bundles if row.is_item else self.core, f"{age}_{kind}s", f"{age}_{kind}_tags", f"{kind}_id"

    def add_block(self, height, source):
        self.core.execute(
            f"INSERT INTO {'new' if source == NEW else 'stable'}_blocks VALUES (?, ?, ?, ?)", block_row(height)
        )

    def add(self, row):
        """To SQLite. A new item's root is its parent."""
        db, table, tags, _ = self.tables(row)
        values = [row.id, row.height, None, row.owner, row.target, row.id[0], "text/plain", row.indexed_at]
        if row.is_item:
            values += [row.parent, row.parent, row.id[:2], 1, 2, 8, 10, 6]
        else:
            values += [row.id[:2], str(row.amount()), str(row.amount())]
        if row.source == STABLE:
            values.append(row.index)
        elif not row.is_item and row.height is not None:
            db.execute("INSERT INTO new_block_transactions VALUES (?, ?, ?)", [row.id, row.index, row.height])
        db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", values)
        copies = 2 if row.source == NEW and row.is_item and row.id[1] % 2 else 1  # announced before its bundle
        for index, tag in list(enumerate(row.tags)) * copies:
            hashes = [hashlib.sha1(part).digest() for part in tag]
            db.execute("INSERT OR IGNORE INTO tag_names VALUES (?, ?)", [hashes[0], tag[0]])
            db.execute("INSERT OR IGNORE INTO tag_values VALUES (?, ?)", [hashes[1], tag[1]])
            db.execute(f"INSERT INTO {tags} VALUES (?, ?, ?, ?, ?)", [*hashes, row.id, index, row.height])
        self.rows.append(row)

    def remove(self, row):
        db, table, tags, owner = self.tables(row)
        db.execute(f"DELETE FROM {table} WHERE id = ?", [row.id])
        db.execute(f"DELETE FROM {tags} WHERE {owner} = ?", [row.id])
        self.rows.remove(row)

    def export(self, low, high, rows):
        """Tags are put in place before their transactions, so no row is ever without them."""
        rows = sorted((replace(row, source=PARQUET) for row in rows), key=lambda row: (row.height, row.id))
        content = {
            "blocks": [block_row(height) for height in range(low, high + 1)],
            "tags": [[row.height, row.id, index, *tag] for row in rows for index, tag in enumerate(row.tags)],
            "transactions": [
                [
                    r.id,
                    r.indexed_at if r.is_item else None,
                    r.index,
                    r.is_item,
                    r.target,
                    r.amount(),
                    r.amount(),
                    r.id[:2],
                    r.id[0],
                    "text/plain",
                    r.height,
                    r.owner,
                    r.parent,
                    None,
                    None,
                    None,
                    None,
                    None,
                    1 if r.is_item else None,
                ]
                for r in rows
            ],
        }
        statements, moves = [], []
        for table, records in content.items():
            folder = self.parquet / table / "data" / f"height={low}-{high}"
            folder.mkdir(parents=True, exist_ok=True)
            if not records:
                continue
            texts = [
                [v.hex() if isinstance(v, bytes) else None if v is None else str(v) for v in record]
                for record in records
            ]
            self.smew.write(f"{table}.json", "\n".join(json.dumps({"v": record}) for record in texts))
            columns = [column.split(":") for column in COLUMNS[table].split()]
            casts = ", ".join(
                f"unhex(v[{i}]) AS {name}" if kind == "BLOB" else f"v[{i}]::{kind} AS {name}"
                for i, (name, kind) in enumerate(columns, 1)
            )
            statements.append(
                f"COPY (SELECT {casts} FROM read_json('{table}.json', columns = {{v: 'VARCHAR[]'}}))"
                f"TO '{table}.parquet'"
            )
            moves.append(
                (self.smew.folder / f"{table}.parquet", folder / f"{table}_{low}_{high}_{next(self.runs)}.parquet")
            )
        self.smew.run("--db", ":memory:", "sql", ";".join(statements))
        for source, target in moves:
            source.rename(target)
        self.rows += rows


def page_through(server, filters, size):
    nodes, after = [], None
    while True:
        page = server.data(PAGE, **filters, first=size, after=after)["transactions"]
        nodes += [edge["node"] for edge in page["edges"]]
        if not page["pageInfo"]["hasNextPage"]:
            assert page["edges"] or after is None, "the page before promised more"
            return nodes
        assert len(page["edges"]) == size
        after = page["edges"][-1]["cursor"]
