"""Converting the game trace to .sgpt and back, the capture's size, and reading a small part of it."""

import traces
from measure import TOOL, Settings, compare, in_turns, show


def run(settings: Settings) -> None:
    trace = traces.generated("game", settings.megabytes, settings.scratch)
    capture = traces.as_capture(trace)
    costs = in_turns({
        "floor": traces.floor_of(trace),
        "to .sgpt": [TOOL, "convert", "-j2", trace],
        "to JSON": [TOOL, "convert", "-j2", capture, "--to", "chrome-json"],
        "whole": traces.summarize(capture),
        "window": traces.summarize(capture, "--start", "1s", "--end", "2s"),
    }, settings.rounds)
    compare("convert JSON to .sgpt", costs["to .sgpt"], costs["floor"], "x floor", 2)
    compare("convert .sgpt to JSON", costs["to JSON"], costs["floor"], "x floor", 2)
    compare("summarize one second of .sgpt", costs["window"], costs["whole"], "x all of it", 0.05)
    size = capture.stat().st_size
    packed = traces.filtered(trace, "game.json.zst", "zstd -3")
    show("size of .sgpt", size / packed.stat().st_size, "x JSON, zstd -3", 0.25, f"{size:,} bytes")
