"""C types, reduced to what a compiled caller depends on.

Typedefs and qualifiers are gone. Shapes compare by identity, since a record can contain itself.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(eq=False)
class Scalar:
    """A number, void, or a record that is only declared. Equal names mean equal types."""

    name: str


@dataclass(eq=False)
class Pointer:
    """A pointer or a reference."""

    target: "Shape"


@dataclass(eq=False)
class Array:
    """An array inside a record, or behind a pointer."""

    element: "Shape"
    length: int


@dataclass(eq=False)
class Enum:
    """An enumeration and the number of each of its names."""

    name: str
    size: int
    values: dict[str, int]


@dataclass(eq=False)
class Field:
    """A member of a record, and the bits of the record that it occupies."""

    shape: "Shape"
    bits: range


@dataclass(eq=False)
class Record:
    """A struct or a union. Members of an anonymous member count as its own."""

    name: str
    size: int
    alignment: int
    fields: dict[str, Field] = field(default_factory=dict)


@dataclass(eq=False)
class Function:
    """A prototype. A callback's has no parameter names."""

    result: "Shape"
    parameters: list["Shape"]
    is_variadic: bool
    parameter_names: list[str] = field(default_factory=list)


Shape = Scalar | Pointer | Array | Enum | Record | Function


def reachable(roots: Iterable[Shape]) -> set[Shape]:
    """Return `roots` and every shape that they refer to, directly or not."""
    found: set[Shape] = set()
    pending = list(roots)
    while pending:
        shape = pending.pop()
        if shape in found:
            continue
        found.add(shape)
        match shape:
            case Pointer(inner) | Array(inner):
                pending.append(inner)
            case Record():
                pending += [member.shape for member in shape.fields.values()]
            case Function():
                pending += [shape.result, *shape.parameters]
    return found
