import json

from support import FIXTURES, Case


class RecognitionTest(Case):
    def test_known_files_are_refused_by_name(self) -> None:
        cases: list[tuple[str | bytes, str]] = [
            (b"tr\xfdP\x01\x04", "Tracy"),
            (b"tlZ\x04\x10\x00", "Tracy"),
            ("Web Content  4242 [001] 1987.123456:   250000 cpu-clock: \n\t4005d1 draw+0x11 (/game)\n",
             "stackcollapse-perf.pl"),
            ("node 13 cpu-clock:\n\t  4005d1 draw (/game)\n", "perf script"),
            ("# ========\n# captured on: today\n", "perf script"),
            ("# tracer: nop\n game-42 [001] 1987.123456: sched_switch: a\n", "ftrace"),
            ("v 10400 3\nX ./game\nI 1000 3d6b1\n", "heaptrack_print"),
            ("heap profile: 1: 8 [2: 16] @ heap/1048576\n", "go tool pprof -proto"),
            (b"go 1.19 trace\0\0\0\x41", "go tool trace"),
            (b"FLR\0\0\x02\0\x01", "Java Flight Recorder"),
            ('{"meta":{"interval":1,"stackwalk":1,"product":"' + "x" * 20000 + '"}}', "Firefox"),
            ('{"head":{"callFrame":{"functionName":"(root)"},"selfSize":0,"children":[]}}', "heap profile"),
            ("v8-version,11,3\n", "--cpu-prof"),
            ('<?xml version="1.0"?>\n<svg></svg>', "flame graph"),
            (b"\x7fELF\x02\x01", "ludus-prof record"),
        ]
        for content, words in cases:
            self.assertRegex(self.refusal(content), f"which ludus-prof does not read.*{words}|{words}.*does not read")

    def test_our_own_exports_that_cannot_be_read_are_refused_by_name(self) -> None:
        for name, words in ("speedscope", "speedscope file"), ("csv", "a table"), ("ndjson", "a table"):
            self.assertIn(words, self.refusal(self.tool("convert", FIXTURES / "every-phase.json", "--to", name).stdout))

    def test_no_format_takes_the_files_of_another(self) -> None:
        span = {"ph": "X", "name": "a;b 1", "ts": 1, "dur": 2}
        lookalikes = {"nodes": [{"functionName": "a"}], "$schema": "speedscope", "meta": {"stackwalk": 1}}
        files = {self.write(json.dumps({**lookalikes, "traceEvents": [span]}), "object"): "chrome-json",
                 self.write('[{"ph":"X","name":"a;b","ts":1,"dur": 2\n}]', "array"): "chrome-json"}
        for path in FIXTURES.iterdir():
            self.tool("convert", path, "-o", path.name + ".pftrace")
            self.tool("convert", path, "-o", path.name + ".pprof")
            files |= {self.folder / f"{path.name}.pftrace": "perfetto", self.folder / f"{path.name}.pprof": "pprof"}
        for path, name in files.items():
            report = json.loads(self.tool("summarize", "--format", "json", path).stdout)
            self.assertEqual(report["format"], name, path)
