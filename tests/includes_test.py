"""Checks that every #include of our own headers follows the arrows between the folders.

CMake notices only what fails to link, and so misses headers and cycles.
"""
import re
import unittest
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROBE_HEADERS = "libtrace/target/include"
# These stand in for Tracy's, so they find each other by relative paths, whichever of their folders a project names.
TRACY_HEADERS = "libtrace/target/tracy/public/"

# A folder may include itself, these, and all that they may include. It takes in the sub-folders that are not listed.
ARROWS: dict[str, list[str]] = {
    "cmd": ["libtrace/bisect", "libtrace/record/flight", "libtrace/report", "converters"],
    "converters": ["libtrace/analysis", "libtrace/transform", "libtrace/symbols"],
    # With this library a program exports its own probe's capture.
    "converters/probe_export": ["converters", "libtrace/record/probes/decoding"],
    "libtrace/experiment": ["libtrace/record", "libtrace/gate"],
    "libtrace/bisect": ["libtrace/bisect/search", "libtrace/experiment"],
    "libtrace/bisect/search": ["libtrace/gate"],
    "libtrace/report": ["libtrace/bisect/search", "libtrace/history"],
    "libtrace/history": ["libtrace/gate"],
    "libtrace/gate": ["libtrace/analysis"],
    "libtrace/analysis": ["libtrace/order"],
    "libtrace/transform": ["libtrace/order"],
    "libtrace/order": ["libtrace/io", "libtrace/model"],
    "libtrace/record": ["libtrace/record/heap", "libtrace/record/frames", "libtrace/record/tasks"],
    "libtrace/record/flight": ["libtrace/record"],
    "libtrace/record/tasks": ["libtrace/record/stacks"],
    "libtrace/record/heap": ["libtrace/record/probes", "libtrace/record/stacks"],
    "libtrace/record/frames": ["libtrace/record/probes"],
    "libtrace/record/probes": ["libtrace/record/probes/decoding", "libtrace/record/counters"],
    "libtrace/record/probes/decoding": ["libtrace/model", "libtrace/target/shared"],
    "libtrace/record/stacks": ["libtrace/record/counters", "libtrace/symbols"],
    "libtrace/record/counters": ["libtrace/record/process"],
    "libtrace/record/process": ["libtrace/io", "libtrace/model"],
    "libtrace/symbols": ["libtrace/io", "libtrace/model"],
    "libtrace/model": ["libtrace/json"],
    "libtrace/io": ["libtrace/base"],
    "libtrace/json": ["libtrace/base"],
    "libtrace/base": [],
    # These go into other people's programs, so they use nothing of the rest.
    "libtrace/target/probe": ["libtrace/target/shared"],
    "libtrace/target/tracy": ["libtrace/target/probe"],
    "libtrace/target/heap": ["libtrace/target/shared"],
    "libtrace/target/frames": ["libtrace/target/shared"],
    "libtrace/target/shared": [PROBE_HEADERS],
    PROBE_HEADERS: [],
}


def folder_of(path: str) -> str | None:
    holders = [folder for folder in ARROWS if path.startswith(folder + "/")]
    return max(holders, key=len) if holders else None


def below(folder: str) -> set[str]:
    return set(ARROWS[folder]).union(*map(below, ARROWS[folder]))


def faults(path: str, text: str) -> Iterator[str]:
    ours = folder_of(path)
    if ours is None:
        yield f"{path}: its folder has no arrows; add it to {Path(__file__).name}"
        return
    for quote, header in re.findall(r'^\s*#\s*include\s*(["<])([^">]+)', text, re.MULTILINE):
        theirs = PROBE_HEADERS if header.startswith("ludus/") else folder_of(header)
        if path.startswith(TRACY_HEADERS) and quote == '"':
            target = (ROOT / path).parent.joinpath(header).resolve()
            if not target.is_file() or not target.is_relative_to(ROOT / TRACY_HEADERS):
                yield f"{path}: {header} is not installed beside it"
        elif ".." in header or (theirs is None and quote == '"'):
            yield f"{path}: name {header} from the top of the repository"
        elif theirs is not None and theirs != ours and theirs not in below(ours):
            yield f"{path}: {ours} may not include {header}"


class Includes(unittest.TestCase):
    def test_the_sources_follow_the_arrows(self) -> None:
        sources = [path for top in ("cmd", "converters", "libtrace") for path in (ROOT / top).rglob("*")
                   if path.suffix in (".cpp", ".hpp", ".h")]
        self.assertGreater(len(sources), len(ARROWS))
        found = [fault for path in sources for fault in faults(str(path.relative_to(ROOT)), path.read_text())]
        self.assertFalse(found, "\n" + "\n".join(found))

    def test_the_arrows_join_real_folders_and_make_no_cycle(self) -> None:
        for folder in ARROWS:
            self.assertTrue((ROOT / folder).is_dir(), folder)
            self.assertNotIn(folder, below(folder))

    def test_an_include_against_the_arrows_is_found(self) -> None:
        for path, header in [("libtrace/analysis/spans/a.cpp", '"libtrace/transform/cuts.hpp"'),
                             ("libtrace/record/stacks/a.cpp", '"libtrace/record/recorder.hpp"'),
                             ("libtrace/target/heap/a.cpp", '"libtrace/target/probe/thread.hpp"'),
                             ("libtrace/target/probe/a.cpp", '"libtrace/base/error.hpp"'),
                             ("libtrace/experiment/a.cpp", "<converters/formats.hpp>"),
                             ("libtrace/base/a.cpp", '"libtrace/base/../model/run.hpp"'),
                             ("libtrace/base/a.cpp", '"error.hpp"'),
                             ("libtrace/unlisted/a.cpp", "<vector>")]:
            with self.subTest(path=path, header=header):
                self.assertEqual(len(list(faults(path, f"#include {header}\n"))), 1)


if __name__ == "__main__":
    unittest.main()
