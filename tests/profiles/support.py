"""What the tests of other profilers' files share. They drive the ludus-prof that is on PATH."""

import json
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "fixtures" / "traces"

Figures = dict[str, tuple[int, int]]  # Each function's self and total weight.


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="ludus-test-"))
        self.addCleanup(shutil.rmtree, self.folder)

    def write(self, content: str | bytes, name: str = "input") -> Path:
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def tool(self, *words: str | Path, status: int = 0) -> "subprocess.CompletedProcess[str]":
        done = subprocess.run(["ludus-prof", *words], cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def summary(self, *words: str | Path) -> Any:
        return json.loads(self.tool("summarize", "--format", "json", "--top", "0", *words).stdout)

    def figures(self, *words: str | Path) -> Figures:
        return {row["name"]: (row["self_weight"], row["total_weight"]) for row in self.summary(*words)["functions"]}

    def stacks(self, *words: str | Path) -> list[str]:
        return sorted(self.tool("convert", "--to", "folded", *words).stdout.splitlines())

    def defects(self, path: Path) -> list[str]:
        return [defect["code"] for defect in self.summary(path)["defects"]]

    def refusal(self, content: str | bytes, *words: str) -> str:
        return self.tool("summarize", self.write(content), *words, status=2).stderr

    def blame(self, base: str | bytes, head: str | bytes, *words: str, status: int) -> Any:
        done = self.tool("diff", "--format", "json", self.write(base, "base"), self.write(head, "head"), *words,
                         status=status)
        return json.loads(done.stdout)["blame"]

    def need(self, program: str) -> None:
        if shutil.which(program) is None:
            print(f'\nSkipped: "{self.id()}": it needs {program}, which tests/peers/install brings.', flush=True)
            self.skipTest(program)
