"""The same work at ten times the usual size, and with a cold page cache."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from bench.measure import Bench, Command, Row, elapsed, printed, ratio, run, show, side_by_side
from bench.rescue import BY_PATH, cudart


def added(bench: Bench, work: str, by_path: Command, rescued: Command) -> Row:
    base, ours = side_by_side(41, by_path, rescued)
    calls = bench.lookups(rescued) - bench.lookups(by_path)
    memory = bench.peak_megabytes(rescued) - bench.peak_megabytes(by_path)
    return Row(work, BY_PATH, "", f"+{show(ours - base)}; +{calls} calls; {memory:+.1f} MB")


def add_toolkits(bench: Bench, first: int, last: int) -> Path:
    """Returns the library that each of them has a copy of."""
    real = bench.site("wheels") / "nvidia/cuda_runtime/lib/libcudart.so.12"
    for n in range(first, last):
        directory = Path(f"/usr/local/cuda-12.{n}/lib64")
        directory.mkdir(parents=True)
        shutil.copy(real, directory / f"{real.name}.{n}.1")
        (directory / real.name).symlink_to(f"{real.name}.{n}.1")
    return real


def remove_toolkits() -> None:
    for toolkit in Path("/usr/local").glob("cuda-12.*"):
        shutil.rmtree(toolkit)


def modules(bench: Bench) -> Iterator[Row]:
    """Each module is a package of its own, and needs a cudart that only the toolkits have."""
    site = bench.work / "many/lib/python3/site-packages"
    code = "int cudaGetLastError(void); int f(void) { return cudaGetLastError(); }"
    module = bench.library("lib/module.so", code, add_toolkits(bench, 0, 2))
    check: Command = [bench.cudashim, "check", site]
    times = []
    for first, last in ((0, 2000), (2000, 20000)):
        for n in range(first, last):
            info = site / f"p{n}-1.0.dist-info"
            info.mkdir(parents=True)
            (info / "METADATA").write_text(f"Name: p{n}\nVersion: 1.0\n")
            (info / "RECORD").write_text(f"p{n}/module.so,,\n")
            (site / f"p{n}").mkdir()
            shutil.copy(module, site / f"p{n}")
        times += side_by_side(3, check, clock=elapsed)
    work, few, many = "`check` of 20,000 modules", times[0], times[1]
    yield Row(work, "2,000", "linear: 10×", ratio(few, many), many <= 11 * few)
    peak = bench.peak_megabytes(check)
    yield Row("Its peak memory", "", "100 MB", f"{peak:.0f} MB", peak < 100)
    add_toolkits(bench, 2, 20)
    (more,) = side_by_side(3, check, clock=elapsed)
    yield Row("The same with 20 toolkits", "2", "no product", ratio(many, more), more <= 1.5 * many)
    remove_toolkits()


def rules(bench: Bench) -> Row:
    file = bench.work / "many.conf"
    file.write_text("".join(f"[lib{n}.so*]\nuse = libother{n}.so\n" for n in range(1000)))
    by_path, rescued = cudart(bench)
    return added(
        bench, "First rescue with 1,000 rules", by_path, [f"CUDASHIM_CONFIG={file}", *rescued]
    )


def toolkits(bench: Bench) -> Iterator[Row]:
    for first, last in ((0, 2), (2, 20)):
        real = add_toolkits(bench, first, last)
        rescued: Command = [bench.shim, bench.load, "1", real.name]
        yield added(bench, f"Choosing among {last} toolkits", [bench.load, "1", real], rescued)
    remove_toolkits()


def large_caller(bench: Bench) -> Iterator[Row]:
    """An unversioned name has the caller's strings read."""
    real = bench.site("wheels") / "nvidia/cuda_runtime/lib/libcudart.so.12"
    for section, what in ((".nv_fatbin", "device code"), (".rodata", "constant data")):
        source = bench.work / "large.s"
        source.write_text(f'.section {section},"a"\n.fill 1 << 30, 1, 0x6c\n')
        caller = bench.loader("bin/large", source, "-Wl,-z,noexecstack")
        rescued: Command = [
            bench.shim,
            f"CUDASHIM_SEARCH={real.parent}",
            caller,
            "1",
            "libcudart.so",
        ]
        yield added(
            bench, f"`libcudart.so` for a caller with 1 GB of {what}", [caller, "1", real], rescued
        )
        caller.unlink()


def evict(*directories: Path) -> None:
    for file in (file for directory in directories for file in directory.rglob("*.so*")):
        if file.is_file():
            descriptor = os.open(file, os.O_RDONLY)
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
            os.close(descriptor)


def cold(bench: Bench) -> Iterator[Row]:
    def after_eviction(command: Command) -> float:
        evict(bench.site("wheels") / "nvidia", bench.work / "build")
        return printed(command)

    os.sync()
    base, ours = side_by_side(21, *cudart(bench), clock=after_eviction)
    yield Row(
        "First rescue, libraries not cached", BY_PATH, "", f"+{show(ours - base)} on {show(base)}"
    )

    site = bench.site("torch")
    files = [file for file in site.rglob("*.so*") if file.is_file()]
    evict(site)
    time = elapsed([bench.cudashim, "check", site])
    read = sum(map(int, run(["fincore", "-nbo", "RES", *files]).split())) >> 20
    total = sum(file.stat().st_size for file in files) >> 20
    yield Row(
        "`check` of PyTorch, libraries not cached",
        "",
        "",
        f"{show(time)}; {read} of {total} MB read",
    )


def rows(bench: Bench) -> Iterator[Row]:
    yield rules(bench)
    yield from toolkits(bench)
    yield from large_caller(bench)
    yield from cold(bench)
    yield from modules(bench)
