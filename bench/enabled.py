"""What an enabled environment costs, and what an earlier rescue costs the loads that follow."""

from collections.abc import Iterator

from bench.measure import Bench, Row, ratio, run, side_by_side


def start(bench: Bench) -> Row:
    plain, enabled = (
        bench.work / venv / "bin/python" for venv in ("wheels", bench.enabled_twin("wheels"))
    )
    base, ours = bench.starts(600, [plain, "-c", "pass"], [enabled, "-c", "pass"])
    return Row(
        "`python -c pass`, enabled", "not enabled", "1.04×", ratio(base, ours), ours <= 1.04 * base
    )


def imports(bench: Bench) -> Iterator[Row]:
    # Compiled first, so that both environments have the same files.
    run(bench.python("torch", "import torch"))
    twin = bench.enabled_twin("torch")
    path = bench.site("torch") / "nvidia/curand/lib/libcurand.so.10"
    base, enabled, loaded, rescued = side_by_side(
        40,
        bench.python("torch", "import torch"),
        bench.python(twin, "import torch"),
        bench.python("torch", "import torch", f"ctypes.CDLL('{path}')"),
        [bench.shim, *bench.python("torch", "import torch", f"ctypes.CDLL('{path.name}')")],
    )
    for work, theirs, ours in (("enabled", base, enabled), ("after one rescue", loaded, rescued)):
        met = ours <= 1.01 * theirs
        yield Row(f"`import torch`, {work}", "no shim", "1.01×", ratio(theirs, ours), met)


def rows(bench: Bench) -> Iterator[Row]:
    yield start(bench)
    yield from imports(bench)
