"""Each feature through each interface, on a small and a large environment. No targets."""

from collections.abc import Iterator

from bench.measure import Bench, Command, Row, elapsed, show, side_by_side

SMALL, LARGE = "speech", "newest"


def both(times: list[float]) -> str:
    return " and ".join(show(time) for time in times)


def commands(bench: Bench) -> Iterator[Row]:
    links = bench.work / "links"
    for arguments in (
        ["check"],
        ["fix", "--dry-run"],
        ["list"],
        ["explain", "libcublas.so.12"],
        ["link", "--dry-run", str(links)],
        ["config"],
    ):
        each: list[Command] = [
            [f"VIRTUAL_ENV={bench.work / venv}", bench.cudashim, *arguments]
            for venv in (SMALL, LARGE)
        ]
        times = [side_by_side(11, command, clock=elapsed)[0] for command in each]
        name = " ".join(arguments).replace(str(links), "DIR")
        yield Row(f"`cudashim {name}`", "", "", both(times))


def rescues(bench: Bench) -> Iterator[Row]:
    """A wheel's cuBLAS 13 under the name of 12, and under its plain name."""
    for name in ("libcublas.so.12", "libcublas.so"):
        added: dict[str, list[float]] = {"preload": [], "enabled": [], "`cudashim.load`": []}
        for venv in (SMALL, LARGE):
            bench.install_module(venv)
            path = bench.site(venv) / "nvidia/cu13/lib/libcublas.so.13"
            by_name = f"ctypes.CDLL('{name}')"
            base, *others = side_by_side(
                61,
                bench.python(venv, f"ctypes.CDLL('{path}')"),
                [bench.shim, *bench.python(venv, by_name)],
                bench.python(bench.enabled_twin(venv), by_name),
                bench.python(venv, f"cudashim.load('{name}')", "import cudashim"),
            )
            for times, time in zip(added.values(), others, strict=True):
                times.append(time - base)
        for way, times in added.items():
            yield Row(f"`{name}` on cuBLAS 13, {way}", "loading by path", "", f"+{both(times)}")


def rows(bench: Bench) -> Iterator[Row]:
    yield from commands(bench)
    yield from rescues(bench)
