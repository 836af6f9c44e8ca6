"""Reads the functions that a shared library exports."""

from pathlib import Path

from elftools.elf.elffile import ELFFile  # type: ignore[import, unused-ignore]
from elftools.elf.sections import SymbolTableSection  # type: ignore[import, unused-ignore]


def exported_functions(library: Path) -> set[str]:
    """Return the names of the functions that `library` defines in its dynamic symbol table."""
    with library.open("rb") as stream:
        table = ELFFile(stream).get_section_by_name(".dynsym")
        assert isinstance(table, SymbolTableSection)
        return {
            symbol.name
            for symbol in table.iter_symbols()
            if symbol["st_shndx"] != "SHN_UNDEF" and symbol["st_info"]["type"] != "STT_OBJECT"
        }
