"""What the shim costs a process in which it rescues nothing."""

import re
from collections.abc import Iterator

from bench.measure import Bench, Command, Row, ratio, run, side_by_side

EMPTY = "an empty preloaded library"


def extra_calls(bench: Bench, command: Command) -> int:
    return len(bench.calls([bench.shim, *command])) - len(bench.calls([bench.empty, *command]))


def private_kilobytes(preload: str) -> int:
    """Anonymous pages outside the stack, whose extent varies with its random offset."""
    mappings = re.split(r"(?m)^(?=[0-9a-f]+-)", run([preload, "cat", "/proc/self/smaps"]))
    kept = "".join(mapping for mapping in mappings if "[stack]" not in mapping)
    return sum(int(size) for size in re.findall(r"(?m)^Anonymous: +(\d+)", kept))


def start(bench: Bench) -> Row:
    base, ours = bench.starts(6000, [bench.empty, "/bin/true"], [bench.shim, "/bin/true"])
    calls = extra_calls(bench, ["/bin/true"])
    memory = private_kilobytes(bench.shim) - private_kilobytes(bench.empty)
    result = f"{ratio(base, ours)}; {calls} calls; {memory} KiB"
    met = ours <= 1.02 * base and calls <= 0 and memory <= 16
    return Row("Process start", EMPTY, "1.02×; no extra call; 16 KiB", result, met)


def loads(bench: Bench) -> Iterator[Row]:
    tiny = bench.library("lib/libtiny.so", "int f(void) { return 1; }")
    command: Command = [bench.load, "500", tiny]
    base, ours = side_by_side(41, [bench.empty, *command], [bench.shim, *command])
    calls = extra_calls(bench, command)
    result, met = f"{ratio(base, ours)}; {calls} calls", ours <= 1.02 * base and calls <= 0
    yield Row("`dlopen` of a tiny library by path", EMPTY, "1.02×; no extra call", result, met)

    for directory in "abc":
        (bench.work / directory).mkdir()
    elsewhere = f"{bench.work}/a:{bench.work}/b"
    cases = [
        ("zlib by name", "", "libz.so.1"),
        ("zlib by name, past 3 RUNPATH directories", f"{elsewhere}:{bench.work}/c", "libz.so.1"),
        ("a tiny library in the last of 3", f"{elsewhere}:{tiny.parent}", tiny.name),
    ]
    for work, runpath, name in cases:
        flags = [f"-Wl,--enable-new-dtags,-rpath,{runpath}"] if runpath else []
        command = [bench.loader("bin/runpath", *flags), "500", name]
        base, ours = side_by_side(41, [bench.empty, *command], [bench.shim, *command])
        limit = 1.2 if runpath else 1.05
        yield Row(
            f"`dlopen` of {work}", EMPTY, f"{limit}×", ratio(base, ours), ours <= limit * base
        )

    command = [bench.load, "500", "!libunknown.so.1"]
    base, ours = side_by_side(21, command, [bench.shim, *command])
    yield Row(
        "Failed `dlopen` of an unknown name", "no shim", "3×", ratio(base, ours), ours <= 3 * base
    )


def imports(bench: Bench) -> Iterator[Row]:
    for module in ("torch", "scipy.stats"):
        command = bench.python("torch", f"import {module}")
        base, ours = side_by_side(60, command, [bench.shim, *command])
        yield Row(
            f"`import {module}`", "no shim", "1.005×", ratio(base, ours), ours <= 1.005 * base
        )


def rows(bench: Bench) -> Iterator[Row]:
    yield start(bench)
    yield from loads(bench)
    yield from imports(bench)
