import uuid

import pytest

from tools.probe import open_probe


@pytest.fixture
def client():
    """The test's end of DDS, in a namespace that no other test uses."""
    with open_probe(f"/test_{uuid.uuid4().hex[:8]}") as node:
        yield node
