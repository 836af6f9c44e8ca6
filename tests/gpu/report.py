#!/usr/bin/env python3
"""run [DIR]

Runs programs built for CUDA 11 and 12 on CUDA 13's libraries, which are in DIR or in one of the
usual places. Each compares its result with the CPU's. Prints a table, and exits with 0 if all
match, 1 if any does not, and 77 if some could not be tried.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
UNAVAILABLE = 77
OPT_IN = "[libcusparse.so.11]\nuse = libcusparse.so.12\n"


def attempt(program: Path, variables: dict[str, str]) -> tuple[int, str, str]:
    """The status, the pairs that were substituted, and the result in words."""
    command = [str(HERE / "cudashim/bin/cudashim"), "run", "--", str(program)]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    remaps = re.findall(r"^cudashim: (\S+) -> .*/(\S+?\.so\.\d+)\S* \(.*major", done.stderr, re.M)
    pairs = ", ".join(f"{name} -> {target}" for name, target in remaps)
    last_line = (done.stdout or done.stderr).strip().rpartition("\n")[2]
    if done.returncode == 127:
        return UNAVAILABLE, "none", f"not tried: {last_line}"
    if not pairs:
        return UNAVAILABLE, "none", "not tried: this machine has the old library itself"
    if done.returncode == UNAVAILABLE:
        return UNAVAILABLE, pairs, f"not tried: {last_line}"
    if done.returncode:
        print(f"{program}:\n{done.stdout}{done.stderr}", file=sys.stderr)
        return 1, pairs, f"FAILED with status {done.returncode}: {last_line}"
    return 0, pairs, "matches the CPU"


def main(directories: list[str]) -> int:
    if not all(map(os.path.isdir, directories)):
        print(__doc__, file=sys.stderr)
        return 2
    statuses = set()
    with tempfile.TemporaryDirectory() as scratch:
        rules = Path(scratch, "rules.conf")
        rules.write_text(OPT_IN)
        variables = {k: v for k, v in os.environ.items() if not k.startswith("CUDASHIM_")}
        variables.update(CUDASHIM_CONFIG=str(rules), XDG_CACHE_HOME=scratch)
        variables.update(CUDASHIM_SEARCH=":".join(map(os.path.abspath, directories)))
        print("| Program | Built for | Substituted | Result |\n|---|---|---|---|")
        for case in (HERE / "cases").read_text().splitlines():
            name, cuda_major = case.split()
            status, pairs, result = attempt(HERE / "programs" / cuda_major / name, variables)
            statuses.add(status)
            print(f"| {name} | CUDA {cuda_major} | {pairs} | {result} |", flush=True)
    return 1 if 1 in statuses else max(statuses)


sys.exit(main(sys.argv[1:]))
