"""Reads prototypes and types from headers, through libclang."""

import functools
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from clang import cindex  # type: ignore[import, unused-ignore]
from clang.cindex import CursorKind, LinkageKind, TypeKind  # type: ignore[import, unused-ignore]

from .shapes import Array, Enum, Field, Function, Pointer, Record, Scalar, Shape

STAND_INS = Path(__file__).parent / "include"


@dataclass
class Declarations:
    """Functions by the symbol that a call compiles to, and enums and records by name."""

    functions: dict[str, Function] = field(default_factory=dict)
    types: dict[str, Shape] = field(default_factory=dict)


def read_declarations(sources: list[str], includes: list[Path]) -> Declarations:
    """Parse each of `sources` as a C++ file; the first to declare a name decides its type.

    Types are listed only from the first of `includes`, the library's own headers.
    """
    found = Declarations()
    wrappers: dict[str, Function] = {}
    for source in sources:
        shapes = _Shapes()
        for cursor in _top_level(_parse(source, includes).cursor):
            if _defines_type_in(cursor, includes[0]):
                found.types.setdefault(_name(cursor.type), shapes.of(cursor.type))
            elif cursor.kind != CursorKind.FUNCTION_DECL:
                continue
            elif cursor.linkage == LinkageKind.EXTERNAL:
                found.functions.setdefault(cursor.mangled_name, shapes.of_function(cursor))
            else:
                wrappers.setdefault(cursor.spelling, shapes.of_function(cursor))
    # An export that is there for dlsym may have only a static inline namesake as its prototype.
    found.functions = wrappers | found.functions
    return found


@functools.cache
def _compiler_headers() -> str:
    """libclang's wheel has no stddef.h of its own."""
    return subprocess.check_output(["cc", "-print-file-name=include"], text=True).strip()


def _parse(source: str, includes: list[Path]) -> cindex.TranslationUnit:
    search = [f"-I{path}" for path in (*includes, STAND_INS)]
    unit = cindex.Index.create().parse(
        "source.cpp",
        ["-std=c++17", f"-idirafter{_compiler_headers()}", *search],
        unsaved_files=[("source.cpp", source)],
        options=cindex.TranslationUnit.PARSE_SKIP_FUNCTION_BODIES,
    )
    # clang recovers from an unknown type by assuming int, which could hide a change.
    errors = [str(note) for note in unit.diagnostics if note.severity >= cindex.Diagnostic.Error]
    if errors:
        raise SystemExit("\n".join([f"cannot parse the headers in {includes[0]}:", *errors]))
    return unit


def _top_level(parent: cindex.Cursor) -> Iterator[cindex.Cursor]:
    for cursor in parent.get_children():
        if cursor.kind == CursorKind.LINKAGE_SPEC:
            yield from _top_level(cursor)
        else:
            yield cursor


def _defines_type_in(cursor: cindex.Cursor, directory: Path) -> bool:
    return (
        cursor.kind in (CursorKind.ENUM_DECL, CursorKind.STRUCT_DECL, CursorKind.UNION_DECL)
        and cursor.is_definition()
        and not cursor.is_anonymous()
        and Path(cursor.location.file.name).is_relative_to(directory)
    )


def _name(declared: cindex.Type) -> str:
    """clang's name for an unnamed type holds a path, which would differ between machines."""
    cursor = declared.get_declaration()
    if cursor.is_anonymous():
        outer = cursor.semantic_parent
        return "unnamed type" if outer.type.kind == TypeKind.INVALID else _name(outer.type)
    return str(cursor.spelling)


class _Shapes:
    """Converts the types of one translation unit."""

    def __init__(self) -> None:
        self._declared: dict[tuple[str, int], Shape] = {}

    def of_function(self, cursor: cindex.Cursor) -> Function:
        function = self._function(cursor.type.get_canonical())
        function.parameter_names = [argument.spelling for argument in cursor.get_arguments()]
        return function

    def of(self, written: cindex.Type) -> Shape:
        actual = written.get_canonical()
        match actual.kind:
            case TypeKind.POINTER | TypeKind.LVALUEREFERENCE | TypeKind.RVALUEREFERENCE:
                return Pointer(self.of(actual.get_pointee()))
            case TypeKind.CONSTANTARRAY | TypeKind.INCOMPLETEARRAY:
                return Array(self.of(actual.element_type), actual.get_array_size())
            case TypeKind.FUNCTIONPROTO:
                return self._function(actual)
            case TypeKind.ENUM | TypeKind.RECORD:
                return self._declared_type(actual)
            case _:
                return Scalar(_scalar_name(actual))

    def _function(self, actual: cindex.Type) -> Function:
        parameters = [self.of(parameter) for parameter in actual.argument_types()]
        return Function(self.of(actual.get_result()), parameters, actual.is_function_variadic())

    def _declared_type(self, actual: cindex.Type) -> Shape:
        cursor = actual.get_declaration()
        key = cursor.get_usr(), cursor.hash  # neither is unique alone
        if key in self._declared:
            return self._declared[key]
        if actual.get_size() < 0:
            return Scalar(f"opaque {_name(actual)}")
        if actual.kind == TypeKind.ENUM:
            values = {
                child.spelling: child.enum_value
                for child in cursor.get_children()
                if child.kind == CursorKind.ENUM_CONSTANT_DECL
            }
            self._declared[key] = Enum(_name(actual), actual.get_size(), values)
        else:
            record = Record(_name(actual), actual.get_size(), actual.get_align())
            self._declared[key] = record  # before its fields, which may point back to it
            record.fields.update(self._fields(actual, 0))
        return self._declared[key]

    def _fields(self, record: cindex.Type, base: int) -> Iterator[tuple[str, Field]]:
        for member in record.get_fields():
            start = base + member.get_field_offsetof()
            actual = member.type.get_canonical()
            if actual.kind == TypeKind.RECORD and not member.spelling.isidentifier():
                yield from self._fields(actual, start)
            else:
                width = (
                    member.get_bitfield_width() if member.is_bitfield() else 8 * actual.get_size()
                )
                yield member.spelling, Field(self.of(actual), range(start, start + width))


def _scalar_name(actual: cindex.Type) -> str:
    words = [word for word in actual.spelling.split() if word not in ("const", "volatile")]
    return " ".join(words).replace("long long", "long")  # one type to the 64-bit Linux ABIs
