"""Joins a library's exports with its declarations, for each pinned release."""

from dataclasses import dataclass

from .headers import read_declarations
from .inputs import Library
from .packages import Package
from .shapes import Enum, Function, Shape


@dataclass(frozen=True)
class Release:
    """One build of a library. `functions` holds the exports that its headers declare."""

    package: Package
    soname: str
    exports: frozenset[str]
    functions: dict[str, Function]
    types: dict[str, Shape]


def read_releases(library: Library, toolkits: list[list[Package]]) -> list[Release]:
    """Return each release of `library`, in the order of `toolkits`."""
    releases = [
        _read(library, package, soname, toolkit)
        for toolkit in toolkits
        for package in toolkit
        for soname in package.sonames(library.name)
    ]
    if not releases:
        raise SystemExit(f"no pinned package holds {library.name}")
    return releases


def _read(library: Library, package: Package, soname: str, toolkit: list[Package]) -> Release:
    includes = [each.directory / "include" for each in (package, *toolkit)]
    declared = read_declarations(library.sources, includes)
    exports = package.exports(soname)
    functions = {name: shape for name, shape in declared.functions.items() if name in exports}
    if not functions:
        raise SystemExit(f"{package.directory}: no export of {soname} is declared")
    results = [each.result for each in functions.values() if isinstance(each.result, Enum)]
    if library.not_supported and not any(library.not_supported in each.values for each in results):
        raise SystemExit(
            f"{package.directory}: nothing in {soname} returns {library.not_supported}"
        )
    return Release(package, soname, exports, functions, declared.types)
