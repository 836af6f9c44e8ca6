"""Writes the download size of each pip package."""

from configparser import ConfigParser
from pathlib import Path

from . import wheels
from .claims import Finding, Verdict
from .rows import PLACEHOLDER

HEADER = """\
; The sizes of the pip packages in catalog.ini. Written by `python3 -m tools.catalog`; do not edit.
;
;   PACKAGE  Megabytes (a million bytes) of its newest x86-64 wheel that the catalog asks for.

[download]
"""


def write_sizes(path: Path, findings: list[Finding]) -> None:
    """Rewrite `path`. A package that could not be looked up keeps the size that it had."""
    earlier = ConfigParser()
    earlier.read(path)
    newest: dict[str, wheels.Wheel] = {}
    kept: dict[str, str] = {}
    for finding in findings:
        claim = finding.claim
        if claim.installer != "pip" or claim.architecture != "x86_64":
            continue
        name = wheels.package_name(claim.requirement.replace(PLACEHOLDER, "0"))
        if finding.verdict == Verdict.CONFIRMED:
            wheel = wheels.newest(claim.requirement, claim.architecture)
            newest[name] = max(wheel, newest.get(name, wheel), key=lambda each: each.version)
        elif finding.verdict == Verdict.UNCONFIRMED and earlier.has_option("download", name):
            kept[name] = earlier["download"][name]
    sizes = {name: _megabytes(wheel) for name, wheel in newest.items()} | kept
    path.write_text(HEADER + "".join(f"{name} = {sizes[name]}\n" for name in sorted(sizes)))


def _megabytes(wheel: wheels.Wheel) -> str:
    return f"{max(wheels.download_bytes(wheel) / 1e6, 0.1):.1f}"
