"""Four conversations of DCGM's own library get the replies that DCGM's engine gave."""

import pytest

from wire_conversations import CONVERSATIONS
from wire_replay import replay


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_replay(name, tmp_path):
    assert replay(tmp_path, name, CONVERSATIONS[name]()) == []
