"""Compares every release of an older soname with every release of a newer one."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from .compare import difference
from .inputs import Library
from .refusals import Refusal, find_refusals
from .releases import Release
from .shapes import Enum, Function, Pointer, Record, Scalar, reachable


@dataclass(frozen=True)
class Pair:
    """What a caller of the older soname meets in the newer.

    `changed` and `refused` map to notes. A function with refusals is among `same`.
    `added` is empty unless the sonames are adjacent.
    """

    library: Library
    older: list[Release]
    newer: list[Release]
    same: list[str]
    removed: list[str]
    changed: dict[str, str]
    refused: dict[Refusal, str]
    added: list[str]

    @property
    def title(self) -> str:
        """The pair's section name."""
        return f"{self.older[0].soname} -> {self.newer[0].soname}"


def compare_sonames(library: Library, releases: list[Release]) -> Iterator[Pair]:
    """Yield each older -> newer pair of sonames in `releases`, which lists the oldest first."""
    by_soname: dict[str, list[Release]] = {}
    for release in releases:
        by_soname.setdefault(release.soname, []).append(release)
    majors = list(by_soname.values())
    steps = [_stated(library, *step) for step in itertools.pairwise(majors)]
    for change in library.changed:
        if change.since not in list(by_soname)[1:]:
            raise SystemExit(f"{library.name}: {change.since} is not the newer soname of any pair")
    for start, end in itertools.combinations(range(len(majors)), 2):
        stated = {name: reason for step in steps[start:end] for name, reason in step.items()}
        yield _compare(library, majors[start], majors[end], stated, adjacent=end == start + 1)


def _stated(library: Library, older: list[Release], newer: list[Release]) -> dict[str, str]:
    """Return the changes that the inputs state for two adjacent sonames, with their reasons."""
    stated = {
        name: change.reason
        for change in library.changed
        if change.since == newer[0].soname
        for name in change.functions
    }
    for releases in older, newer:
        if missing := sorted(stated.keys() - _exported(releases)):
            raise SystemExit(f"{releases[0].soname} does not export {', '.join(missing)}")
    return stated


def _compare(
    library: Library,
    older: list[Release],
    newer: list[Release],
    stated: dict[str, str],
    *,
    adjacent: bool,
) -> Pair:
    shared = _exported(older) & _exported(newer)
    notes = {name: reason for name, reason in stated.items() if name in shared}
    notes.update(_undeclared(older, newer))
    refused: dict[Refusal, str] = {}
    for old, new in itertools.product(older, newer):  # the newest releases' note is kept
        notes.update(_changes_behind_void(old, new, library.harmless))
        for name, note in _changes(old, new, library.harmless):
            refusals = find_refusals(name, old.functions[name], new.functions[name], library)
            if refusals and name in newer[-1].exports:  # an alias has to pass the other calls on
                refused.update(refusals)
            else:
                notes[name] = note
    unchanged = _declared(older) - notes.keys()
    return Pair(
        library,
        older,
        newer,
        same=sorted(unchanged & newer[-1].exports),
        removed=sorted(unchanged - newer[-1].exports),
        changed=dict(sorted(notes.items())),
        refused={each: refused[each] for each in sorted(refused) if each.function in unchanged},
        added=sorted(_declared(newer) - _exported(older)) if adjacent else [],
    )


def _declared(releases: list[Release]) -> set[str]:
    return {name for release in releases for name in release.functions}


def _exported(releases: list[Release]) -> set[str]:
    return {name for release in releases for name in release.exports}


def _undeclared(older: list[Release], newer: list[Release]) -> Iterator[tuple[str, str]]:
    """What both sonames export and only one declares cannot be shown to be the same."""
    for age, silent, other in (("older", older, newer), ("newer", newer, older)):
        for name in _declared(other) - _declared(silent):
            if any(name in release.exports for release in silent):
                yield name, f"the {age} headers do not declare it"


def _changes(old: Release, new: Release, harmless: frozenset[str]) -> Iterator[tuple[str, str]]:
    for name in old.functions.keys() & new.functions.keys():
        if note := difference(old.functions[name], new.functions[name], harmless):
            yield name, note


def _changes_behind_void(
    old: Release, new: Release, harmless: frozenset[str]
) -> Iterator[tuple[str, str]]:
    """A type that no prototype reaches travels as an attribute's value, in any such call."""
    reached = reachable(old.functions.values())
    typed = {shape.name for shape in reached if isinstance(shape, Enum | Record)}
    for type_name in sorted((old.types.keys() & new.types.keys()) - typed):
        if note := difference(old.types[type_name], new.types[type_name], harmless):
            for name, function in old.functions.items():
                if name in new.exports and _takes_attribute(function):
                    yield name, f"behind void *: {note}"


def _takes_attribute(function: Function) -> bool:
    targets = [each.target for each in function.parameters if isinstance(each, Pointer)]
    takes_void = any(isinstance(each, Scalar) and each.name == "void" for each in targets)
    return takes_void and any(isinstance(each, Enum) for each in function.parameters)
