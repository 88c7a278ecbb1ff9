import pytest
from harness import Smew


@pytest.fixture
def smew(tmp_path):
    return Smew(tmp_path)
