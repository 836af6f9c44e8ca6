"""Turns the files of conf/ into the constant tables that src/config/tables.h declares.

    python3 tools/tables.py CONF_DIR OUTPUT.c

Meson runs this with its own Python, so it uses only the standard library.
"""

from __future__ import annotations

import json
import re
import sys
from collections import defaultdict
from pathlib import Path
from typing import Iterable  # noqa: UP035 (Meson may run on Python 3.7.)

ARCHITECTURES = {"x86_64": "defined(__x86_64__)", "aarch64": "defined(__aarch64__)"}


class Section:
    """The rows of each key. Asking for a key marks it as known."""

    def __init__(self, origin: str, name: str) -> None:
        self.origin, self.name = origin, name
        self.values: dict[str, list[str]] = defaultdict(list)
        self.known: set[str] = set()

    def rows(self, key: str) -> list[str]:
        self.known.add(key)
        return self.values.get(key, [])

    def value(self, key: str) -> str:
        return next(iter(self.rows(key)), "")

    def items(self, key: str) -> list[str]:
        return [item for row in self.rows(key) for item in split(row, ",")]

    def flag(self, key: str) -> str:
        if self.value(key) not in ("", "yes"):
            sys.exit(f"{self.origin}: {key} can only be yes")
        return "true" if self.value(key) else "false"


def split(text: str, separator: str) -> list[str]:
    return [field.strip() for field in text.split(separator)]


def read(path: Path) -> list[Section]:
    sections: list[Section] = []
    for number, whole in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        line = whole.partition(";")[0].strip()
        key, equals, value = line.partition(" = ")
        if line.startswith("[") and line.endswith("]"):
            sections.append(Section(f"{path}:{number}", line[1:-1]))
        elif equals and sections:
            sections[-1].values[key].append(value)
        elif line:
            sys.exit(f"{path}:{number}: expected [name] or key = value")
    return sections


def literal(items: Iterable[str]) -> str:
    """A C string of the items, each with its terminator."""
    return " ".join(json.dumps(item)[:-1] + '\\0"' for item in items) or '""'


class Tables:
    """The C for one architecture."""

    def __init__(self, architecture: str) -> None:
        self.architecture = architecture
        self.lines: list[str] = []
        self.offsets: dict[tuple[str, ...], int] = {(): 0}
        self.size = 1

    def pooled(self, items: Iterable[str]) -> int:
        """The offset of a list in the pool of text."""
        key = tuple(item for item in items if item)
        if key not in self.offsets:
            self.offsets[key] = self.size
            self.size += sum(len(item) + 1 for item in key) + 1
        return self.offsets[key]

    def text(self, text: str) -> int:
        return self.pooled([text])

    def array(self, kind: str, name: str, rows: Iterable[dict[str, object]]) -> None:
        self.lines.append(f"const struct {kind} {name}[] = {{")
        members = [", ".join(f".{key} = {value}" for key, value in row.items()) for row in rows]
        self.lines += [f"    {{{row}}}," for row in members]
        self.lines += ["};", f"const size_t {name}_count = {len(members)};"]

    def constant(self, name: str, items: Iterable[str]) -> None:
        self.lines.append(f"const char {name}[] = {literal(items)};")

    def finish(self) -> str:
        pool = "\n".join(f"    {literal([*key, ''])}" for key in self.offsets)
        return "\n".join([*self.lines, f"const char table_pool[] =\n{pool};"])


def tenths(number: str) -> int:
    """86 for a compute capability or a version of PTX of 8.6, and 0 for none."""
    return int(number.replace(".", "").strip("-") or 0)


def release(tables: Tables, library: int, row: str) -> dict[str, object]:
    fields = ["" if field == "-" else field for field in split(row, "|")] + ["", ""]
    version, cuda, pip, conda, pip_only, conda_only = fields[:6]
    return dict(
        library=library,
        version=literal([version]),
        cuda_major=cuda or 0,
        pip=tables.text(pip if pip_only in ("", tables.architecture) else ""),
        conda=tables.text(conda if conda_only in ("", tables.architecture) else ""),
    )


def catalog(tables: Tables, sections: list[Section]) -> None:
    libraries: list[dict[str, object]] = []
    releases: list[dict[str, object]] = []
    for index, section in enumerate(sections):
        gpu, _, ceiling = section.value("ceiling").partition(" ")
        row: dict[str, object] = dict(
            stem=literal([section.name]),
            first_release=len(releases),
            release_count=len(section.rows("release")),
            ceiling_gpu=tenths(gpu),
            ceiling=tables.text(ceiling),
            wheel_dirs=tables.pooled(section.items("wheel")),
            often_static=section.flag("static"),
        )
        for key in "mixes", "driver", "addon", "occasional", "internal", "compiler":
            row[key] = section.flag(key)
        for key in "family", "capability", "exclusive":
            row[key] = tables.text(section.value(key))
        for key in "exports", "symbols", "links":
            row[key] = tables.pooled(section.items(key))
        for key in "parts", "extras":
            pairs = (split(text, ":") for text in section.rows(key))
            row[key] = tables.pooled(
                f"{v}:{stem}" for v, stems in pairs for stem in split(stems, ",")
            )
        if section.value("role"):
            tables.lines.append(f"const size_t catalog_{section.value('role')}_index = {index};")
        libraries.append(row)
        releases += [release(tables, index, text) for text in section.rows("release")]
    tables.array("library", "table_libraries", libraries)
    tables.array("release", "table_releases", releases)

    patterns = [pattern for section in sections for pattern in section.items("exports")]
    if not all(re.match(r"\w\w", pattern) for pattern in patterns):
        sys.exit("catalog.ini: a pattern of exports must begin with two plain characters")
    tables.constant("catalog_function_starts", ["".join(sorted({p[:2] for p in patterns}))])


def abi(tables: Tables, sections: list[Section]) -> None:
    pairs: list[dict[str, object]] = []
    filters: list[dict[str, object]] = []
    for index, section in enumerate(sections):
        older, newer = split(section.name, "->")
        row: dict[str, object] = dict(
            older=tables.text(older),
            newer=tables.text(newer),
            policy="ABI_" + section.value("policy").upper().replace("-", "_"),
            reason=tables.text(section.value("reason")),
            checked=section.value("checked") or 0,
        )
        for key in "removed", "changed", "added":
            row[key] = tables.pooled(section.items(key))
        for function, argument, value, status in map(str.split, section.rows("refuses")):
            call = dict(function=tables.text(function), argument=argument)
            filters.append(dict(call, pair=index, value=value, status=status))
        section.rows("releases")  # For people.
        pairs.append(row)
    tables.array("abi_row", "table_pairs", pairs)
    tables.array("abi_filter_row", "table_filters", filters)


def frameworks(tables: Tables, sections: list[Section]) -> None:
    getters: list[dict[str, object]] = [
        dict(
            framework=index,
            is_struct=int(kind == "struct"),
            thing=tables.text(thing),
            functions=tables.pooled(split(functions, ",")),
        )
        for index, section in enumerate(sections)
        for kind in ("struct", "handle")
        for thing, functions in (split(row, ":") for row in section.rows(kind))
    ]
    rows: list[dict[str, object]] = [
        dict(
            name=literal([section.name]),
            first=tables.text(section.value("first")),
            libraries=tables.pooled(section.items("library")),
            links=tables.pooled(section.items("links")),
            exports=tables.pooled(section.items("exports")),
        )
        for section in sections
    ]
    tables.array("framework", "table_frameworks", rows)
    tables.array("getter", "table_getters", getters)


def majors(tables: Tables, sections: list[Section]) -> None:
    rows: list[dict[str, object]] = [
        dict(
            cuda_major=section.name,
            driver=tables.text(section.value("driver")),
            gpu=tenths(section.value("gpu")),
            oldest=tables.text(section.value("oldest")),
            layouts=tables.pooled(section.rows("layout")),
        )
        for section in sections
    ]
    branches: list[dict[str, object]] = [
        dict(branch=branch, cuda_major=section.name, cuda_minor=minor, ptx_version=tenths(ptx))
        for section in sections
        for branch, minor, ptx in map(str.split, section.items("branch"))
    ]
    tables.array("cuda_requirements", "table_cuda_majors", rows)
    tables.array("driver_branch", "table_branches", branches)


def gpus(tables: Tables, sections: list[Section]) -> None:
    rows: list[dict[str, object]] = [
        dict(id="0x" + device, capability=tenths(section.name), consumer=int(kind == "consumer"))
        for section in sections
        for kind in ("consumer", "other")
        for device in section.items(kind)
    ]
    tables.array("gpu_row", "table_gpus", rows)


def builds(tables: Tables, sections: list[Section]) -> None:
    rows: list[dict[str, object]] = [
        dict(
            package=tables.text(section.name),
            cuda_major=cuda,
            oldest_gpu=tenths(oldest),
            newest_gpu=tenths(newest),
            requirement=tables.text(requirement),
            index=tables.text(index.strip("-")),
            companions=tables.pooled(section.items("with")),
            removed=tables.pooled(section.items("remove")),
        )
        for section in sections
        for cuda, oldest, newest, requirement, index in (
            split(row, "|") for row in section.rows("build")
        )
    ]
    for_cpu: list[dict[str, object]] = [
        dict(
            package=tables.text(section.name),
            gpu_files=tables.pooled(section.items("gpu_file")),
            helper=section.flag("helper"),
        )
        for section in sections
        if section.rows("gpu_file")
    ]
    tables.array("build_row", "table_builds", rows)
    tables.array("cpu_build_row", "table_cpu_builds", for_cpu)


def packages(tables: Tables, sections: list[Section]) -> None:
    rows = []
    for section in sections:
        row: dict[str, object] = dict(
            pattern=tables.text(section.name),
            needs=tables.pooled(section.items("needs")),
            follows=tables.text(section.value("follows")),
        )
        for key in "optional", "finder", "finds", "versioned", "strict":
            row[key] = section.flag(key)
        rows.append(row)
    tables.array("traits", "table_traits", rows)


def places(tables: Tables, sections: list[Section]) -> None:
    for section in sections:
        items = (item.replace("{arch}", tables.architecture) for item in section.items("list"))
        tables.constant(f"places_{section.name}", items)


def sizes(tables: Tables, sections: list[Section]) -> None:
    (section,) = sections
    tables.constant("table_sizes", [f"{name}={section.value(name)}" for name in section.values])


def main() -> None:
    conf, output = map(Path, sys.argv[1:])
    source = '/* Generated from conf/ by tools/tables.py. */\n#include "config/tables.h"\n'
    for architecture, condition in ARCHITECTURES.items():
        tables = Tables(architecture)
        for convert in catalog, majors, gpus, builds, frameworks, packages, places, sizes, abi:
            sections = read(conf / f"{convert.__name__}.ini")
            convert(tables, sections)
            for section in sections:
                for key in section.values.keys() - section.known:
                    sys.exit(f"{section.origin}: unknown key '{key}' in [{section.name}]")
        source += f"#if {condition}\n{tables.finish()}\n#endif\n"
    output.write_text(source, encoding="utf-8")


if __name__ == "__main__":
    main()
