"""Sets our figures for each function of a perf.data beside those of perf report."""

import json
import re
import subprocess
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Optional

NO_SYMBOL = "(no symbol)"
# perf report prints the share of Children with two decimals.
ROUNDING = 0.0051

Function = tuple[str, str]  # Its module and its name.


@dataclass
class Figures:
    samples: int = 0
    period: int = 0
    # Nothing for a function of several rows, whose stacks may overlap, and for a recording without stacks.
    children: Optional[float] = None

    def agrees_with(self, perfs: "Figures", may_have_more: bool) -> bool:
        gap = 0 if self.children is None or perfs.children is None else self.children - perfs.children
        return ((self.samples, self.period) == (perfs.samples, perfs.period)
                and gap >= -ROUNDING and (may_have_more or gap <= ROUNDING))


@dataclass
class Agreement:
    samples: int = 0
    functions: int = 0
    aliases: int = 0  # Equal figures under another of the function's names.
    differences: list[str] = field(default_factory=list)


def add(table: dict[Function, Figures], module: str, name: str, row: Figures) -> None:
    """perf has a row for each clone of a function, each stub, and each address with no symbol."""
    if module in ("[kernel.kallsyms]", "[kernel.vmlinux]"):
        module = "[kernel]"
    if module.startswith(("[JIT]", "perf-")):
        module = "[jit]"
    if re.fullmatch(r"(0x)?[0-9a-f]{16}|.*\+0x[0-9a-f]+|.*[+@]plt|\[(unknown|jit|kernel)\]|_init", name):
        name, row.children = NO_SYMBOL, None
    if module != "[jit]":
        name = re.sub(r"(@.*|(\.(cold|part|isra|constprop|lto_priv|llvm|localalias)(\.\d+)?)+)$", "", name)
    if known := table.get((module, name)):
        row = Figures(known.samples + row.samples, known.period + row.period)
    table[module, name] = row


def theirs(perf: str, data: Path) -> list[dict[Function, Figures]]:
    """A table for each event that has samples."""
    report = subprocess.run([perf, "report", "-i", data, "--stdio", "--no-inline", "--max-stack", "8192", "-g", "none",
                             "-n", "--show-total-period", "--sort", "dso,symbol", "-t", "\x01"],
                            capture_output=True, text=True, check=True).stdout
    tables: list[dict[Function, Figures]] = []
    for line in report.splitlines():
        if line.startswith("# Samples:"):
            tables.append({})
        if line.startswith("#") or "\x01" not in line:
            continue
        cells = [cell.strip() for cell in line.split("\x01")]
        has_children = cells[1].endswith("%")
        samples, period, module, name = cells[2 if has_children else 1:][:4]
        children = float(cells[0].rstrip("%")) if has_children else None
        add(tables[-1], module, name[len("[.] "):], Figures(int(samples), int(period), children))
    return [table for table in tables if table]


def ours(tool: Path, data: Path) -> list[dict[Function, Figures]]:
    command = [str(tool), "summarize", "--format", "json", "--no-inline", "--top", "1000000", str(data)]
    tables: list[dict[Function, Figures]] = []
    for weight in json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))["weight"]["types"]:
        summary = json.loads(subprocess.check_output([*command, "--weight", weight], stderr=subprocess.DEVNULL))
        whole = sum(row["self_weight"] for row in summary["functions"])
        tables.append({})
        for row in summary["functions"]:
            if row["module"]:
                add(tables[-1], row["module"], row["name"],
                    Figures(row["self_samples"], row["self_weight"], 100 * row["total_weight"] / whole))
    return tables


def compare(tool: Path, data: Path, perf: str = "perf", callers_in: Optional[set[str]] = None,
            is_dwarf: bool = False) -> Agreement:
    """Self figures are compared in every module. Children are too, unless `callers_in` names some modules.

    perf's unwinder gives up on some DWARF stacks that ours finishes, so there our Children may be higher.
    """
    result = Agreement()
    for mine, perfs in zip(ours(tool, data), theirs(perf, data), strict=True):
        for table in (mine, perfs):
            for (module, name), row in list(table.items()):
                if callers_in is not None and module not in callers_in:
                    row.children = None
                if row.samples == 0 and row.children is None:
                    del table[module, name]
        only_ours = defaultdict(list)
        for function in mine.keys() - perfs.keys():
            only_ours[function[0]].append(function)
        for function, row in perfs.items():
            result.samples += row.samples
            result.functions += 1
            if function not in mine:
                alias = next((other for other in only_ours[function[0]] if mine[other].agrees_with(row, is_dwarf)),
                             None)
                if alias is not None:
                    only_ours[function[0]].remove(alias)
                    result.aliases += 1
                    continue
            if not mine.get(function, Figures(children=0)).agrees_with(row, is_dwarf):
                result.differences.append(f"{function}: ours {mine.get(function)}, perf's {row}")
        result.differences += [f"{function}: ours {mine[function]}, and not in perf's"
                               for functions in only_ours.values() for function in functions
                               if mine[function].samples > 0]
    return result
