"""Finds the functions that stay usable if an alias refuses some values of an enum argument."""

import itertools
from dataclasses import dataclass, replace

from .compare import difference, enum_differences
from .inputs import Library
from .shapes import Enum, Function, Pointer, Scalar, Shape

# An alias can compare an int in an argument register with a small constant, and return another.
REGISTERS = 6
INT_SIZE = 4
CONSTANTS = range(4096)

INTEGER_WORDS = frozenset({"bool", "char", "short", "int", "long", "signed", "unsigned"})


@dataclass(frozen=True, order=True)
class Refusal:
    """`function` is to return `status` when its argument number `argument`, from 1, is `value`."""

    function: str
    argument: int
    value: int
    status: int


def find_refusals(name: str, old: Function, new: Function, library: Library) -> dict[Refusal, str]:
    """Return refusals, with notes, that cover every difference of a function; or else none."""
    if not isinstance(old.result, Enum) or library.not_supported not in old.result.values:
        return {}
    status = old.result.values[library.not_supported]
    refusals: dict[Refusal, str] = {}
    allowed = list(old.parameters)
    # After a float or a struct, an argument's position is no longer that of its register.
    leading = itertools.takewhile(_takes_one_register, old.parameters[:REGISTERS])
    for index, (before, after) in enumerate(zip(leading, new.parameters, strict=False)):
        if isinstance(before, Enum) and isinstance(after, Enum) and before.size == INT_SIZE:
            notes = dict(enum_differences(before, after, library.harmless))
            refusals |= {Refusal(name, index + 1, n, status): note for n, note in notes.items()}
            kept = {key: number for key, number in before.values.items() if number not in notes}
            allowed[index] = replace(before, values=kept)
    fits = status in CONSTANTS and all(refusal.value in CONSTANTS for refusal in refusals)
    if not fits or difference(replace(old, parameters=allowed), new, library.harmless):
        return {}
    return refusals


def _takes_one_register(parameter: Shape) -> bool:
    if isinstance(parameter, Scalar):
        return INTEGER_WORDS.issuperset(parameter.name.split())
    return isinstance(parameter, Pointer | Enum)
