"""Runs a command, and writes what it cost to a file: python stopwatch.py FILE COMMAND...

It is a small process of its own, because a command's peak memory starts from that of whoever started it.
"""

import os
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    started_s = time.perf_counter()
    _, status, used = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
    with Path(sys.argv[1]).open("w") as file:
        print(used.ru_utime + used.ru_stime, time.perf_counter() - started_s, used.ru_maxrss / 1e6, file=file)
    sys.exit(os.waitstatus_to_exitcode(status))
