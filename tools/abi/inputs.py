"""Reads the file that says which releases and libraries to compare."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from .packages import Package

POLICIES = ("substitute", "opt-in", "never")


@dataclass(frozen=True)
class StatedChange:
    """A difference that headers do not show, between the soname `since` and every older one."""

    functions: list[str]
    since: str
    reason: str


@dataclass(frozen=True)
class Library:
    """One entry of `libraries`; inputs.toml explains the keys."""

    name: str
    sources: list[str]
    policy: str
    reason: str
    harmless: frozenset[str]
    not_supported: str
    changed: list[StatedChange]


@dataclass(frozen=True)
class Inputs:
    """`toolkits` holds the packages of each CUDA release, oldest release first."""

    toolkits: list[list[Package]]
    libraries: list[Library]


def read_inputs(path: Path) -> Inputs:
    """Parse `path`, and exit with a message if an entry could not be written to the table."""
    data = tomllib.loads(path.read_text())
    toolkits = [[Package(*pin.split("==")) for pin in pins] for pins in data["toolkits"].values()]
    libraries = [
        Library(
            name,
            entry["sources"],
            entry["policy"],
            entry.get("reason", ""),
            frozenset(entry.get("harmless", [])),
            entry.get("not_supported", ""),
            [
                StatedChange(change["functions"], change["since"], change.get("reason", ""))
                for change in entry.get("changed", [])
            ],
        )
        for name, entry in data["libraries"].items()
    ]
    for library in libraries:
        if library.policy not in POLICIES:
            raise SystemExit(f"{path}: {library.name}: policy is one of {', '.join(POLICIES)}")
        if library.policy != "substitute" and not library.reason:
            raise SystemExit(f"{path}: {library.name}: policy {library.policy} needs a reason")
        reasons = [change.reason for change in library.changed]
        if not all(reasons):
            raise SystemExit(f"{path}: {library.name}: a stated change needs a reason")
        if set("".join([library.reason, *reasons])) & set(";#\n"):
            raise SystemExit(f"{path}: {library.name}: a reason is one line without ; or #")
    return Inputs(toolkits, libraries)
