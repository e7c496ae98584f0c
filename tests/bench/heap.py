"""Whether --heap=stacks and heaptrack agree on who allocates, in SQLite's shell and in a compiler."""

import re
import subprocess
from collections import Counter
from pathlib import Path
from typing import Iterable

from measure import TOOL, Command, Settings, cost_of, show
from stacks import SOURCE

LEADERS = 5
QUERIES = """create table t(a integer primary key, b text);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 200000)
  insert into t select i, hex(i * 7919 % 100003) || 'abcdefghij' from n;
create index i on t(b);
select length(group_concat(b)) from t group by a % 100 order by 1 limit 2;
select count(distinct b), length(json_group_array(json_object('a', a, 'b', upper(b)))) from t;
"""
# Nearly everything goes through these, so their callers are compared.
WRAPPERS = re.compile(r"operator new|x(m|c|re)alloc$|sqlite3\w*([Mm]alloc|[Rr]ealloc)|_obstack|call_chunkfun")


def allocator_of(innermost_first: Iterable[str]) -> str:
    """The nearest function that has a name. These programs are stripped, so many have none."""
    names = (name.split("(")[0] for name in innermost_first if name and "+0x" not in name)
    return next((name for name in names if not WRAPPERS.match(name)), "")


def by_heaptrack(scratch: Path, job: Command) -> Counter[str]:
    """heaptrack_print does not give the bytes allocated, so they are added up from its file."""
    cost_of(["heaptrack", "-o", scratch / "heaptrack", *job])
    strings, functions, traces = [""], [""], [(0, 0)]
    kinds: list[tuple[int, int]] = []
    by_trace: Counter[int] = Counter()
    for line in subprocess.check_output(["zstd", "-dcf", next(scratch.glob("heaptrack.*"))], text=True).splitlines():
        letter, *words = line.split(" ")
        if letter == "s":
            strings.append(" ".join(words[1:]))
        elif letter == "i":
            functions.append(strings[int(words[2], 16)] if len(words) > 2 else "")
        elif letter in ("t", "a"):
            (traces if letter == "t" else kinds).append((int(words[0], 16), int(words[1], 16)))
        elif letter == "+":
            size, trace = kinds[int(words[0], 16)]
            by_trace[trace] += size

    def stack_of(trace: int) -> Iterable[str]:
        while trace != 0:
            address, trace = traces[trace]
            yield functions[address]

    allocated: Counter[str] = Counter()
    for trace, size in by_trace.items():
        allocated[allocator_of(stack_of(trace))] += size
    return allocated


def by_us(scratch: Path, job: Command) -> Counter[str]:
    cost_of([TOOL, "record", "--heap=stacks", "-o", scratch / "heap.sgpt", "--", *job])
    allocated: Counter[str] = Counter()
    for line in subprocess.check_output([TOOL, "convert", scratch / "heap.sgpt", "--weight", "allocated", "--no-inline",
                                         "--to", "folded"], text=True, stderr=subprocess.DEVNULL).splitlines():
        stack, _, size = line.rpartition(" ")
        allocated[allocator_of(reversed(stack.split(";")))] += int(size)
    return allocated


def run(settings: Settings) -> None:
    source = settings.scratch / "unit.ii"
    subprocess.run(["/usr/bin/g++", "-E", "-xc++", "-", "-o", source], input=SOURCE, text=True, check=True)
    compiler = subprocess.check_output(["/usr/bin/g++", "-print-prog-name=cc1plus"], text=True).strip()
    jobs: dict[str, Command] = {
        "SQLite": ["sqlite3", ":memory:", QUERIES],
        "cc1plus": [compiler, "-quiet", "-fpreprocessed", source, "-o", source.with_suffix(".s")]}
    for name, job in jobs.items():
        ours, leaders = by_us(settings.scratch, job), by_heaptrack(settings.scratch, job).most_common(LEADERS)
        shared = len(dict(leaders).keys() & dict(ours.most_common(LEADERS)).keys())
        widest_gap = max(100 * abs(ours[key] / size - 1) for key, size in leaders)
        show(f"{name}: widest gap in heaptrack's top five", widest_gap, "% of the bytes", 10,
             f"{shared} of them are in our top five")
        for key, size in leaders:
            show(f"  {key[:40]}", ours[key] / 2**20, "MiB", detail=f"heaptrack {size / 2**20:.3g} MiB")
