"""Prints the figures as a Markdown table. Started by bench/run, which prepares the directory."""

import sys
from pathlib import Path

from bench import command, enabled, idle, rescue, scale, tour
from bench.measure import Bench

GROUPS = {
    "idle": idle.rows,
    "rescue": rescue.rows,
    "enabled": enabled.rows,
    "command": command.rows,
    "scale": scale.rows,
    "tour": tour.rows,
}


def main(work: str, *groups: str) -> None:
    bench = Bench(Path(work))
    print("| Work | Against | Target | Measured |\n|---|---|---|---|")
    for group in groups or GROUPS:
        for row in GROUPS[group](bench):
            missed = "" if row.met else " **missed**"
            print(
                f"| {row.work} | {row.against} | {row.target} | {row.result}{missed} |", flush=True
            )


main(*sys.argv[1:])
