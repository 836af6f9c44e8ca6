"""The command, against the tools that people use instead."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from bench.measure import Bench, Command, Row, elapsed, ratio, run, show, side_by_side


def for_each_library(directory: Path, *tool: str) -> Command:
    pattern = r".*\.so\(\.[0-9.]*\)?"
    return ["find", directory, "-type", "f", "-regex", pattern, "-exec", *tool, "{}", "+"]


def against_libtree(bench: Bench, work: str, directory: Path) -> Row:
    check: Command = [bench.cudashim, "check", directory]
    tree, ours = side_by_side(31, for_each_library(directory, "libtree"), check, clock=elapsed)
    return Row(
        f"`check` of {work}", "`find` and libtree", "0.5×", ratio(tree, ours), ours <= tree / 2
    )


def checks(bench: Bench) -> Iterator[Row]:
    site = bench.site("newest")
    yield against_libtree(bench, "the newest PyTorch, with triton", site)
    peak = bench.peak_megabytes([bench.cudashim, "check", site])
    yield Row("Its peak memory", "", "100 MB", f"{peak:.0f} MB", peak < 100)
    yield against_libtree(bench, "PyTorch 2.8, SciPy and NumPy", bench.site("torch"))
    yield against_libtree(bench, "a conda environment with CuPy", bench.work / "conda")


def execs(bench: Bench) -> Iterator[Row]:
    base, ours = bench.starts(2000, ["/usr/bin/env", "true"], [bench.cudashim, "run", "--", "true"])
    yield Row("`cudashim run -- true`", "`env true`", "2×", ratio(base, ours), ours <= 2 * base)

    library = bench.library("lib/libown.so", "int own(void) { return 0; }")
    source = bench.work / "own.c"
    source.write_text("int own(void); int main(void) { return own(); }")
    linked = bench.compile("bin/own", source, library, f"-Wl,-rpath,{library.parent}")
    count = 200
    for work, program in (("system libraries only", "/bin/true"), ("a library of its own", linked)):
        loop: Command = ["sh", "-c", f"for i in $(seq {count}); do {program}; done"]
        base, ours = side_by_side(15, loop, [bench.cudashim, "run", "--", *loop], clock=elapsed)
        added = (ours - base) / count
        result = f"+{show(added)} on {show(base / count)}"
        yield Row(f"Each exec under `run`, {work}", "without it", "+0.5 ms", result, added <= 500)


def fix(bench: Bench) -> Row:
    cuda = bench.site("torch") / "nvidia"
    needs = cuda / "cuda_runtime/lib/libcudart.so.12", cuda / "curand/lib/libcurand.so.10"
    venv, target, store = (
        bench.work / "bare",
        bench.work / "target",
        Path("/usr/local/lib/cudashim"),
    )
    run(["python3", "-m", "venv", venv])
    module = bench.site("bare") / "module.so"
    bench.library(str(module), "", "-Wl,--no-as-needed", *needs)
    index = ["PIP_NO_INDEX=1", f"PIP_FIND_LINKS={bench.work}/index", f"VIRTUAL_ENV={venv}"]
    wheels = "nvidia-cuda-runtime-cu12", "nvidia-curand-cu12"

    def from_empty(command: Command) -> float:
        for directory in (target, store):
            shutil.rmtree(directory, ignore_errors=True)
        time = elapsed(command)
        if not any(file for top in (target, store) for file in top.rglob("libcurand.so.10")):
            raise RuntimeError(f"{command} installed nothing")
        return time

    base, ours = side_by_side(
        7,
        [*index, venv / "bin/pip", "install", "--no-deps", "--target", target, *wheels],
        [*index, bench.cudashim, "fix", "--yes"],
        clock=from_empty,
    )
    shutil.rmtree(store, ignore_errors=True)
    work = "`fix`, two wheels from a local index"
    return Row(work, "pip for the same", "1.2×", ratio(base, ours), ours <= 1.2 * base)


def rows(bench: Bench) -> Iterator[Row]:
    yield from checks(bench)
    yield from execs(bench)
    yield fix(bench)
