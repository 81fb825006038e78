#!/usr/bin/env python3
"""Prints docs/reference.md from the benchmarks' own declarations.

shakedown list --format json | scripts/reference.py > docs/reference.md
"""

import json
import sys
from typing import Any

SIZES = ["tiny", "small", "medium", "large", "auto"]
HEADING = """# Parameters and metrics

Made by `scripts/reference.py` from `shakedown list --format json`. Where a default has several
values, all of them run. [benchmarks.md](benchmarks.md) has the methods.
"""


def values(items: list[object]) -> str:
    shown = [str(item) for item in items]
    is_sweep = len(shown) > 4 and isinstance(items[0], int)
    return ", ".join([*shown[:2], "...", shown[-1]] if is_sweep else shown)


def parameter_row(parameter: dict[str, Any]) -> str:
    allowed = values(parameter.get("choices", [])) or f"{parameter['min']} to {parameter['max']}"
    by_size = {size: values(parameter["defaults"][size]) for size in SIZES}
    default = "<br>".join(f"{size}: {text}" for size, text in by_size.items())
    if len(set(by_size.values())) == 1:
        default = by_size["auto"]
    return f"| `{parameter['name']}` | {parameter['help']} | {allowed} | {default} |"


def section(benchmark: dict[str, Any]) -> str:
    about = f"{benchmark['summary']}. Back ends: {', '.join(benchmark['backends'])}."
    lines = [f"## {benchmark['name']}", "", about, ""]
    if benchmark["input"]:
        lines += [f"`--input`: {benchmark['input']}", ""]
    lines += ["| parameter | meaning | values | default |", "| --- | --- | --- | --- |"]
    lines += [parameter_row(parameter) for parameter in benchmark["parameters"]]
    lines += ["", "| metric | unit | better | formula |", "| --- | --- | --- | --- |"]
    lines += [
        "| `{name}` | {unit} | {better} | {formula} |".format(**metric)
        for metric in benchmark["metrics"]
    ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print("\n".join([HEADING, *map(section, json.load(sys.stdin))]), end="")
