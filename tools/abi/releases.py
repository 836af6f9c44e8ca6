"""Joins a library's exports with its declarations, for each pinned release."""

from collections.abc import Iterator
from dataclasses import dataclass

from .headers import read_declarations
from .inputs import Library
from .packages import Package
from .shapes import Function, Shape


@dataclass(frozen=True)
class Release:
    """One build of a library. `functions` holds the exports that its headers declare."""

    package: Package
    soname: str
    exports: frozenset[str]
    functions: dict[str, Function]
    types: dict[str, Shape]


def read_releases(library: Library, toolkits: list[list[Package]]) -> Iterator[Release]:
    """Yield each release of `library`, parsed with the other headers of its own toolkit."""
    for toolkit in toolkits:
        for package in toolkit:
            for soname in package.sonames(library.name):
                includes = [each.directory / "include" for each in (package, *toolkit)]
                declared = read_declarations(library.sources, includes)
                exports = package.exports(soname)
                functions = {
                    name: function
                    for name, function in declared.functions.items()
                    if name in exports
                }
                if not functions:
                    raise SystemExit(f"{package.directory}: no export of {soname} is declared")
                yield Release(package, soname, exports, functions, declared.types)
