"""The command, against the tools that people use instead."""

from collections.abc import Iterator

from bench.measure import Bench, Command, Row, elapsed, ratio, show, side_by_side


def rows(bench: Bench) -> Iterator[Row]:
    base, ours = bench.starts(2000, ["/usr/bin/env", "true"], [bench.cudashim, "run", "--", "true"])
    yield Row("`cudashim run -- true`", "`env true`", "2×", ratio(base, ours), ours <= 2 * base)

    site = bench.site("torch")
    check: Command = [bench.cudashim, "check", site]
    each: Command = ["find", site, "-type", "f", "-regex", r".*\.so\(\.[0-9.]*\)?", "-exec"]
    ours, tree = side_by_side(21, check, [*each, "libtree", "{}", "+"], clock=elapsed)
    again, ldd = side_by_side(3, check, [*each, "ldd", "-r", "{}", "+"], clock=elapsed)
    work = "`cudashim check` of PyTorch, SciPy and NumPy"
    result = f"{ldd / again:.0f}× faster ({show(again)} against {show(ldd)})"
    yield Row(work, "`ldd -r` on each file", "20× faster", result, again * 20 <= ldd)
    yield Row("The same", "`find` and libtree", "1×", ratio(tree, ours), ours <= tree)
    peak = bench.peak_megabytes(check)
    yield Row("Its peak memory", "", "100 MB", f"{peak:.0f} MB", peak < 100)
