"""Seeded queries over three shards, beside one server that holds all the rows. SMEW_SEED picks other queries."""

import os

import pytest
from merging import ICU, compare_seeded

SEED = int(os.environ.get("SMEW_SEED", "1"))
COUNT = int(os.environ.get("SMEW_QUERIES", "2000"))


@pytest.mark.parametrize("kind", ["postgres", "mariadb"])
def test_seeded_queries_equal_those_of_one_server(smew, request, kind):
    compare_seeded(smew, request.getfixturevalue(f"{kind}_server"), SEED, COUNT)


def test_seeded_queries_follow_a_linguistic_collation(smew, postgres_server):
    compare_seeded(smew, postgres_server, SEED + 1, COUNT // 4, ICU)
