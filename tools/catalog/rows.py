"""Reads the `release` rows of the catalog."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from packaging.requirements import Requirement

ARCHITECTURES = ("x86_64", "aarch64")
OPERATORS = (">=", "<", "==")
PLACEHOLDER = "{version}"


@dataclass(frozen=True)
class Row:
    """One `release` row. A field that has no value is empty."""

    library: str
    wheel_directories: tuple[str, ...]
    version: str
    generation: str
    pip: str
    conda: str
    pip_architecture: str
    conda_architecture: str


def read_rows(path: Path) -> list[Row]:
    """Parse `path`, and exit with a message at the first line that breaks the format."""
    rows: list[Row] = []
    library = ""
    directories: tuple[str, ...] = ()
    for number, line in enumerate(path.read_text().splitlines(), 1):
        key, equals, value = line.partition(" = ")
        try:
            if line.startswith("[") and line.endswith("]"):
                library, directories = line[1:-1], ()
            elif not line or line.startswith(";"):
                continue
            elif not (library and equals and key.isidentifier()):
                raise ValueError("expected a section, or key = value in one")
            elif key == "wheel":
                directories = tuple(item.strip() for item in value.split(","))
            elif key == "release":
                row = _read_row(library, directories, value)
                if any(_overlap(row, earlier) for earlier in rows):
                    raise ValueError("an earlier row has the same soname and generation")
                rows.append(row)
        except ValueError as error:
            raise SystemExit(f"{path}:{number}: {error}") from None
    return rows


def _read_row(library: str, directories: tuple[str, ...], text: str) -> Row:
    fields = ["" if field.strip() == "-" else field.strip() for field in text.split("|")]
    if not 4 <= len(fields) <= 6:
        raise ValueError("a release has four to six fields")
    row = Row(library, directories, *fields, *[""] * (6 - len(fields)))
    if {row.pip_architecture, row.conda_architecture} - {"", *ARCHITECTURES}:
        raise ValueError(f"an architecture is {' or '.join(ARCHITECTURES)}")
    if row.pip:
        clauses = Requirement(row.pip.replace(PLACEHOLDER, "0")).specifier
        if any(clause.operator not in OPERATORS for clause in clauses):
            raise ValueError(f"a pip requirement uses only {', '.join(OPERATORS)}")
        if not directories:
            raise ValueError("a pip requirement needs a wheel key above it")
    return row


def _overlap(a: Row, b: Row) -> bool:
    if (a.library, a.generation) != (b.library, b.generation):
        return False
    versions = [a.version, b.version, *(f"{a.generation}.{minor}" for minor in range(100))]
    return any(fnmatchcase(each, a.version) and fnmatchcase(each, b.version) for each in versions)
