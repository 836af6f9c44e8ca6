"""Downloads pinned wheels, and keeps only their headers and lists of exports."""

import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .exports import exported_functions


@dataclass(frozen=True)
class Package:
    """One release of one PyPI package."""

    name: str
    version: str

    @property
    def directory(self) -> Path:
        """Holds `include/`, and `exports/SONAME` with one function per line."""
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        return cache / "cudashim-dev" / "abi" / f"{self.name}-{self.version}"

    def sonames(self, library: str) -> list[str]:
        """Return the sonames under which this package holds `library`, such as libcublas."""
        return sorted(path.name for path in self.directory.glob(f"exports/{library}.so.*"))

    def exports(self, soname: str) -> frozenset[str]:
        """Return the functions that this package's `soname` exports."""
        return frozenset((self.directory / "exports" / soname).read_text().split())

    def fetch(self) -> None:
        """Fill `directory`, unless an earlier run did."""
        if self.directory.exists():
            return
        print(f"fetching {self.name} {self.version}", file=sys.stderr)
        self.directory.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.directory.parent) as scratch:
            unpacked, kept = Path(scratch, "unpacked"), Path(scratch, "kept")
            self._install(unpacked)
            _keep_interface(unpacked, kept)
            kept.rename(self.directory)

    def _install(self, target: Path) -> None:
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--root-user-action=ignore"]
        options = ["--no-deps", "--no-cache-dir", "--no-compile", "--only-binary=:all:"]
        pin = f"{self.name}=={self.version}"
        subprocess.run([*pip, *options, f"--target={target}", pin], check=True)


def _keep_interface(unpacked: Path, kept: Path) -> None:
    (kept / "exports").mkdir(parents=True)
    for headers in sorted(unpacked.rglob("include")):
        if "include" not in headers.parent.relative_to(unpacked).parts:
            shutil.copytree(headers, kept / "include", dirs_exist_ok=True)
    for library in unpacked.rglob("lib*.so.*"):
        (kept / "exports" / library.name).write_text("\n".join(sorted(exported_functions(library))))
