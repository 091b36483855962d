import sys

import pytest


@pytest.mark.parametrize("host", ["192.0.2.1", "2001:db8::1", "example.invalid"])
def test_a_test_cannot_reach_beyond_this_machine(host, outside_attempts):
    # Only the event is raised, so nothing is sent even if the guard is broken.
    sys.audit("socket.connect", None, ("127.0.0.1", 80))
    with pytest.raises(PermissionError):
        sys.audit("socket.connect", None, (host, 80))
    assert outside_attempts.pop() == host
