"""Decides whether code compiled against one type still works with another."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from .shapes import Array, Enum, Function, Pointer, Record, Scalar, Shape


def difference(old: Shape, new: Shape, harmless: frozenset[str]) -> str | None:
    """Return a short note on the first difference that would break a caller, if there is one.

    `harmless` names the enum values and records to pass over.
    """
    return next(_Comparison(harmless).shapes(old, new, ""), None)


def enum_differences(old: Enum, new: Enum, harmless: frozenset[str]) -> Iterator[tuple[int, str]]:
    """Yield each number of `old` that no longer means what it did, with a note.

    A value that is merely gone is no difference: the library rejects it with a status.
    """
    for name, number in old.values.items():
        if name in harmless or new.values.get(name) == number:
            continue
        if name in new.values:
            yield number, f"{name} renumbered {number} -> {new.values[name]}"
            continue
        heirs = [
            heir for heir, value in new.values.items() if value == number and not _is_spare(heir)
        ]
        if heirs and all(old.values.get(heir) != number for heir in heirs):
            yield number, f"{name} reused as {heirs[0]}"


@dataclass
class _Comparison:
    harmless: frozenset[str]
    entered: set[tuple[Record, Record]] = field(default_factory=set)

    def shapes(self, old: Shape, new: Shape, place: str) -> Iterator[str]:
        match old, new:
            case Scalar(), Scalar() if old.name == new.name:
                pass
            case Pointer(), Pointer():
                yield from self.shapes(old.target, new.target, place)
            case Array(), Array() if old.length == new.length:
                yield from self.shapes(old.element, new.element, place)
            case Enum(), Enum() if old.size == new.size:
                yield from (note for _, note in enum_differences(old, new, self.harmless))
            case Record(), Record():
                yield from self._records(old, new)
            case Function(), Function():
                prefix = f"callback in {place}: " if place else ""
                yield from (prefix + note for note in self._functions(old, new))
            case _:
                yield f"{place} has another type".lstrip()

    def _functions(self, old: Function, new: Function) -> Iterator[str]:
        if len(old.parameters) != len(new.parameters):
            yield f"parameter count {len(old.parameters)} -> {len(new.parameters)}"
            return
        if old.is_variadic != new.is_variadic:
            yield "variadic in one release only"
        before, after = old.parameter_names, new.parameter_names
        if all(before) and before != after and sorted(before) == sorted(after):
            yield "parameters reordered"
        for number, pair in enumerate(zip(old.parameters, new.parameters, strict=True), 1):
            yield from self.shapes(*pair, f"parameter {number}")
        yield from self.shapes(old.result, new.result, "result")

    def _records(self, old: Record, new: Record) -> Iterator[str]:
        if old.name in self.harmless or (old, new) in self.entered:
            return
        self.entered.add((old, new))
        if old.size != new.size:
            yield f"{old.name} size {old.size} -> {new.size}"
        if old.alignment != new.alignment:
            yield f"{old.name} alignment {old.alignment} -> {new.alignment}"
        for name, member in old.fields.items():
            place = f"{old.name}.{name}"
            if _is_spare(name):
                continue
            if name not in new.fields:
                yield f"{place} is gone"
            elif member.bits.start != new.fields[name].bits.start:
                yield f"{place} moved"
            else:
                yield from self.shapes(member.shape, new.fields[name].shape, place)
                if member.bits != new.fields[name].bits:
                    yield f"{place} has another width"
        # A new field may take a spare one's room or join a union, but padding holds garbage.
        for name, member in new.fields.items():
            had_room = any(member.bits.start in room.bits for room in old.fields.values())
            if not had_room and not _is_spare(name):
                yield f"{old.name}.{name} is new"


def _is_spare(name: str) -> bool:
    """Match reserved0 and cudaDevAttrReserved96, but not reservedSharedMemPerBlock."""
    return not name or bool(re.search(r"(reserved|pad|padding)[_0-9]*$", name, re.IGNORECASE))
