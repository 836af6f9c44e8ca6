"""What a rescue adds to loading the same file by path."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from bench.measure import Bench, Command, Row, ratio, show, side_by_side

BY_PATH = "loading by path"
FINDER = "from cuda.pathfinder import load_nvidia_dynamic_lib as load"


def cudart(bench: Bench, before: str = "") -> tuple[Command, Command]:
    """Commands that load a wheel's cudart by path, and through a rescue."""
    path = bench.site("wheels") / "nvidia/cuda_runtime/lib/libcudart.so.12"
    return (
        bench.python("wheels", f"ctypes.CDLL('{path}')", before),
        [bench.shim, *bench.python("wheels", "ctypes.CDLL('libcudart.so.12')", before)],
    )


def first(bench: Bench) -> Iterator[Row]:
    by_path, rescued = cudart(bench)
    finder = bench.python("wheels", f"{FINDER}; load('cudart')")
    base, ours, theirs = side_by_side(151, by_path, rescued, finder)
    ours, theirs = ours - base, theirs - base
    result = f"+{show(ours)}, 1/{theirs / ours:.0f} of cuda-pathfinder's {show(theirs)}"
    met = ours <= theirs / 100
    yield Row("First rescue from a wheel, by ctypes", BY_PATH, "1/100", result, met)
    ours, theirs = (bench.lookups(c) - bench.lookups(by_path) for c in (rescued, finder))
    yield Row("Its file-system calls", BY_PATH, "few", f"+{ours}; cuda-pathfinder +{theirs}")

    bench.install_module("wheels")
    module = bench.python("wheels", "import cudashim; cudashim.load('libcudart.so.12')")
    base, ours, theirs = side_by_side(101, by_path, module, finder)
    ours, theirs = ours - base, theirs - base
    result = f"+{show(ours)}, 1/{theirs / ours:.0f}"
    yield Row(
        "The same with `cudashim.load`, and its import",
        BY_PATH,
        "1/50",
        result,
        ours <= theirs / 50,
    )


def unversioned(bench: Bench) -> Row:
    toolkit = Path("/opt/cuda")
    shutil.copytree(bench.work / "curand", toolkit / "lib64")
    by_path: Command = [bench.load, "1", toolkit / "lib64/libcurand.so.10"]
    base, ours = side_by_side(201, by_path, [bench.shim, bench.load, "1", "libcurand.so"])
    shutil.rmtree(toolkit)
    work = "First rescue of `libcurand.so` from `/opt/cuda`, in C"
    return Row(work, BY_PATH, "2.2×", ratio(base, ours), ours <= 2.2 * base)


def later(bench: Bench) -> Row:
    earlier = bench.site("wheels") / "nvidia/nvjitlink/lib/libnvJitLink.so.12"
    by_path, _ = cudart(bench, f"ctypes.CDLL('{earlier}')")
    _, rescued = cudart(bench, f"ctypes.CDLL('{earlier.name}')")
    finder = bench.python("wheels", "load('cudart')", f"{FINDER}; load('nvJitLink')")
    base, ours, theirs = side_by_side(151, by_path, rescued, finder)
    ours, theirs = ours - base, theirs - base
    result = f"{ours / theirs:.2f}× (+{show(ours)} against +{show(theirs)})"
    return Row("A later rescue", "cuda-pathfinder, imported", "0.5×", result, ours <= theirs / 2)


def alias(bench: Bench) -> Iterator[Row]:
    new = bench.site("wheels") / "nvidia/cu13/lib/libcublas.so.13"
    code = "int cublasGetProperty(int, int *); int f(int *v) { return cublasGetProperty(0, v); }"
    native = bench.library("lib/native.so", code, new)
    old = bench.library("lib/old.so", code, bench.work / "cublas-11/libcublas.so.11")
    by_path = bench.python("wheels", f"ctypes.CDLL('{new}'); ctypes.CDLL('{native}')")
    aliased = [bench.shim, *bench.python("wheels", f"ctypes.CDLL('{old}')")]
    base, ours = side_by_side(301, by_path, aliased)
    calls = bench.lookups(aliased) - bench.lookups(by_path)
    result = f"+{show(ours - base)} on {show(base)}; +{calls} file-system calls"
    yield Row("Planning and building a cuBLAS alias", BY_PATH, "+1 ms", result, ours - base <= 1000)

    script = bench.work / "version.map"
    script.write_text("libcufft.so.11 { global: *; };")
    code = "void cufftCreate(void) {} void cufftGetVersion(void) {}"
    target = bench.library("fft/libcufft.so.11", code, f"-Wl,--version-script={script}")
    through: Command = [
        bench.shim,
        f"CUDASHIM_SEARCH={target.parent}",
        bench.load,
        "0",
        "libcufft.so.10",
    ]
    base, ours = side_by_side(
        21, [bench.load, "0", target, "cufftCreate"], [*through, "cufftCreate"]
    )
    result = f"{ours - base:+.2f} ns on {base:.2f} ns"
    yield Row("A call through an alias", "a direct call", "one jump", result)


def rows(bench: Bench) -> Iterator[Row]:
    yield from first(bench)
    yield later(bench)
    yield unversioned(bench)
    yield from alias(bench)
