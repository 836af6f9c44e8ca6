"""Finds the wheel that pip would install, and looks inside it."""

import io
import os
import posixpath
import subprocess
import sys
import zipfile
from ast import literal_eval
from dataclasses import dataclass
from functools import cache
from html.parser import HTMLParser
from urllib.parse import unquote, urldefrag, urljoin

from elftools.common.exceptions import ELFError
from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile
from packaging.requirements import Requirement
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import Version
from pip._internal.models.index import PyPI

from .errors import Wrong
from .remote import open_seekable, reading, request


@dataclass(frozen=True)
class Wheel:
    """One file of the index."""

    url: str
    package: str
    version: Version
    build: tuple[int, str] | tuple[()]
    platforms: frozenset[str]

    def runs_on(self, architecture: str) -> bool:
        """Tell whether pip takes this wheel on a recent glibc system."""
        return any(
            tag == "any" or (tag.startswith(("manylinux", "linux")) and tag.endswith(architecture))
            for tag in self.platforms
        )

    def __str__(self) -> str:
        return f"{self.package} {self.version}"


def package_name(requirement: str) -> str:
    """Return the normalised name that `requirement` asks for."""
    return canonicalize_name(Requirement(requirement).name)


def versions(requirement: str) -> list[str]:
    """Return the versions of the package of `requirement` that have a wheel."""
    return [str(wheel.version) for wheel in _wheels(package_name(requirement))]


def newest(requirement: str, architecture: str) -> Wheel:
    """Return the wheel that `pip install --only-binary :all:` picks."""
    wheels = [wheel for wheel in _wheels(package_name(requirement)) if wheel.runs_on(architecture)]
    allowed = set(Requirement(requirement).specifier.filter(wheel.version for wheel in wheels))
    if not allowed:
        raise Wrong("no wheel matches")
    return max(
        (wheel for wheel in wheels if wheel.version in allowed),
        key=lambda wheel: (wheel.version, wheel.build),
    )


def download_bytes(wheel: Wheel) -> int:
    """Return the size of the file."""
    return _contents(wheel)[0]


def confirm(requirement: str, architecture: str, soname: str, directories: tuple[str, ...]) -> None:
    """Raise unless `requirement` puts a library with `soname` into one of `directories`."""
    wheel = newest(requirement, architecture)
    stem = soname.partition(".so")[0] + ".so"
    copies = [path for path in _contents(wheel)[1] if posixpath.basename(path).startswith(stem)]
    placed = [path for path in copies if posixpath.dirname(path) in directories]
    # Wheels have no symlinks, so some keep a library under its link name or its full version.
    if not any(posixpath.basename(path) == soname for path in placed) and not any(
        _soname(wheel, path) == soname for path in placed
    ):
        raise Wrong(f"{wheel} has {', '.join(copies) or 'no ' + stem}")


@cache
def _index_url() -> str:
    pip = [sys.executable, "-m", "pip", "config", "list"]
    lines = subprocess.run(pip, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    settings = dict(line.split("=", 1) for line in lines)
    for scope in (":env:", "install", "global"):
        if value := settings.get(f"{scope}.index-url"):
            return str(literal_eval(value))
    return PyPI.simple_url


class _Links(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.targets: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        if tag == "a" and "data-yanked" not in attributes and (target := attributes.get("href")):
            self.targets.append(target)


@cache
def _wheels(package: str) -> list[Wheel]:
    links = _Links()
    page = f"{_index_url().rstrip('/')}/{package}/"
    with reading(f"the index of {package}"), request(page, {"Accept": "text/html"}) as response:
        links.feed(response.read().decode())
        urls = [urldefrag(urljoin(response.url, target)).url for target in links.targets]
    wheels = []
    for url in urls:
        try:
            _, version, build, tags = parse_wheel_filename(unquote(posixpath.basename(url)))
        except InvalidWheelFilename:
            continue
        wheels.append(Wheel(url, package, version, build, frozenset(t.platform for t in tags)))
    return wheels


@cache
def _contents(wheel: Wheel) -> tuple[int, list[str]]:
    with reading(str(wheel)), open_seekable(wheel.url) as file:
        return file.seek(0, os.SEEK_END), zipfile.ZipFile(file).namelist()


@cache
def _soname(wheel: Wheel, path: str) -> str | None:
    with reading(str(wheel)), open_seekable(wheel.url) as file:
        image = io.BytesIO(zipfile.ZipFile(file).read(path))
    try:
        for section in ELFFile(image).iter_sections():
            if isinstance(section, DynamicSection):
                for tag in section.iter_tags("DT_SONAME"):
                    return str(vars(tag)["soname"])
    except ELFError:
        pass
    return None
