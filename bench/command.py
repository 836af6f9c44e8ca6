"""The command, against the tools that people use instead."""

import shutil
from collections.abc import Iterator

from bench.measure import Bench, Command, Row, elapsed, ratio, run, show, side_by_side


def checks(bench: Bench) -> Iterator[Row]:
    venv = bench.work / "newest"
    check: Command = [f"VIRTUAL_ENV={venv}", bench.cudashim, "check"]
    start = "from env_doctor.cli import main; main()"
    doctor: Command = ["unshare", "--net", venv / "bin/python", "-c", start, "check"]
    theirs, ours = (side_by_side(15, command, clock=elapsed)[0] for command in (doctor, check))
    result = f"1/{theirs / ours:.0f} ({show(ours)} against {show(theirs)})"
    work = "`check` of the newest PyTorch, with triton"
    yield Row(work, "env-doctor, offline", "1/60", result, ours <= theirs / 60)
    peak = bench.peak_megabytes(check)
    yield Row("Its peak memory", "", "100 MB", f"{peak:.0f} MB", peak < 100)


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
        yield Row(f"Each exec under `run`, {work}", "without it", "+0.3 ms", result, added <= 300)


def fix(bench: Bench) -> Row:
    cuda = bench.site("torch") / "nvidia"
    needs = cuda / "cuda_runtime/lib/libcudart.so.12", cuda / "curand/lib/libcurand.so.10"
    venv, target = bench.work / "bare", bench.work / "target"
    run(["python3", "-m", "venv", venv])
    store = bench.site("bare") / "_cudashim"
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
