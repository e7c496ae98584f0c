"""limits_test.py TOOL: input past each limit is refused, with a message that names it."""

import subprocess
import sys
import tempfile
from pathlib import Path

from past_limits import CASES


def main() -> int:
    failures = 0
    with tempfile.TemporaryDirectory(prefix="ludus-test-") as scratch:
        path = Path(scratch) / "input"
        for case in CASES:
            done = subprocess.run([sys.argv[1], *case.prepare(path)], capture_output=True, text=True)
            says_where = str(path) in done.stderr or "in a comparison" in done.stderr
            if done.returncode != 2 or done.stdout or case.message not in done.stderr or not says_where:
                print(f"{case.name}: exited with {done.returncode}, and said: {done.stderr}")
                failures += 1
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
