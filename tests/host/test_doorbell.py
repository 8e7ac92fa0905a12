import os
import time

from taskyard.host import doorbell


def test_a_ringer_that_found_nobody_still_reaches_the_next_listener(tmp_path):
    os.utime(tmp_path, (1, 1))
    ringer = doorbell.Ringer(str(tmp_path))
    ringer.ring()
    with doorbell.Doorbell(str(tmp_path), "watch") as bell:
        for _ in range(2):
            ringer.ring()
            began = time.monotonic()
            bell.wait(60)
            assert time.monotonic() - began < 30
