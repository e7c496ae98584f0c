"""Runs clang-tidy on every source file of the build, or on those whose path contains an argument.

Nearly all of clang-tidy's time goes on the standard headers, so the files of a target are checked joined into one.
If that fails, whether for a finding or because two files use one name, each half is checked, down to single files;
only a single file's findings count.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / "build"
MOST_FILES_JOINED = 24
GCC_ONLY = {"-Wno-restrict", "-Wno-subobject-linkage", "-Wno-dangling-reference", "-fno-tree-slp-vectorize"}

Flags = tuple[str, ...]


def sources_of(compiled: Path) -> list[Path]:
    """The build, too, joins files, in a file of its own that includes them."""
    if compiled.parent.name == "Unity":
        return [Path(name) for name in re.findall(r'#include "(.*)"', compiled.read_text())]
    return [compiled]


def groups(wanted: list[str]) -> list[tuple[Flags, list[Path]]]:
    by_flags: dict[tuple[Path, Flags], list[Path]] = {}
    seen: set[Path] = set()
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags = tuple(word for word in words[1:words.index("-o")] if word not in GCC_ONLY)
        compiled = Path(entry["file"])
        for path in sources_of(compiled):
            if path not in seen and BUILD not in path.parents and any(part in str(path) for part in wanted or [""]):
                seen.add(path)
                by_flags.setdefault((compiled.parent, flags), []).append(path)
    found = [(flags, paths[start:start + MOST_FILES_JOINED])
             for (_, flags), paths in by_flags.items() for start in range(0, len(paths), MOST_FILES_JOINED)]
    return sorted(found, key=lambda group: -len(group[1]))  # So that no core is left with a large one at the end.


def tidy(path: Path, flags: Flags, *options: str) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(["clang-tidy", "--quiet", *options, str(path), "--", *flags], cwd=BUILD, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


def is_clean(flags: Flags, paths: list[Path]) -> bool:
    if len(paths) == 1:
        done = tidy(paths[0], flags)
        if done.returncode != 0:
            print(done.stdout, flush=True)
        return done.returncode == 0
    with tempfile.NamedTemporaryFile(dir=BUILD, suffix=paths[0].suffix) as joined:
        joined.write(b"\n".join(path.read_bytes() for path in paths))
        joined.flush()
        if tidy(Path(joined.name), flags, "--checks=-readability-duplicate-include").returncode == 0:
            return True
    half = len(paths) // 2
    return all([is_clean(flags, paths[:half]), is_clean(flags, paths[half:])])


def main() -> int:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda group: is_clean(*group), groups(sys.argv[1:])))
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
