"""Solves conda specs with micromamba, and reads the file lists of the solution."""

import io
import json
import os
import posixpath
import re
import shutil
import subprocess
import tarfile
import tempfile
import zipfile
from dataclasses import dataclass
from functools import cache
from typing import Any

import zstandard

from .errors import Unconfirmed, Wrong
from .remote import open_seekable, reading, request

PLATFORMS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}
# The solver is told of a machine that every package accepts.
VIRTUAL_PACKAGES = {"CONDA_OVERRIDE_CUDA": "99", "CONDA_OVERRIDE_GLIBC": "2.99"}


@dataclass(frozen=True)
class Package:
    """One build in a channel."""

    name: str
    version: str
    url: str

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


def versions(channel: str, specs: str) -> list[str]:
    """Return the versions of the first package of `specs`, for any architecture."""
    name = _first_name(specs)
    return [found for platform in PLATFORMS.values() for found in _search(channel, platform, name)]


def confirm(channel: str, specs: str, architecture: str, soname: str) -> None:
    """Raise unless installing `specs` brings a file named `soname` that is no stub."""
    solution = _solve(channel, PLATFORMS[architecture], specs)
    stem = soname.partition(".so")[0] + ".so"
    copies = []
    for package in solution:
        for path in _files(package):
            directory, name = posixpath.split(path)
            if name == soname and posixpath.basename(directory) != "stubs":
                return
            if name.startswith(stem):
                copies.append(path)
    if not copies:
        raise Unconfirmed(f"{solution[0]} brings no {stem}, but the channel may lack a later build")
    raise Wrong(f"{solution[0]} brings {', '.join(copies)}")


def _first_name(specs: str) -> str:
    return re.split(r"[ =<>]", specs)[0]


def _micromamba(channel: str, platform: str, *arguments: str) -> Any:
    if not shutil.which("micromamba"):
        raise Unconfirmed("micromamba is not installed")
    options = ["--json", "--override-channels", f"--channel={channel}", f"--platform={platform}"]
    done = subprocess.run(
        ["micromamba", *arguments, *options],
        env=os.environ | VIRTUAL_PACKAGES,
        capture_output=True,
        text=True,
    )
    try:
        return json.loads(done.stdout)
    except json.JSONDecodeError:
        raise Unconfirmed(f"micromamba failed: {' '.join(done.stderr.split())}") from None


@cache
def _search(channel: str, platform: str, name: str) -> list[str]:
    found = _micromamba(channel, platform, "search", name).get("result", {}).get("pkgs", [])
    return [package["version"] for package in found]


def _solve(channel: str, platform: str, specs: str) -> list[Package]:
    """A mirror may hold only part of a channel, so specs without a solution prove nothing."""
    name = _first_name(specs)
    if not _search(channel, platform, name):
        raise Unconfirmed(f"the channel lists no {name}")
    solution = _solution(channel, platform, specs)
    if not solution:
        raise Unconfirmed("the channel has no solution")
    return sorted(solution, key=lambda package: (package.name != name, name not in package.name))


@cache
def _solution(channel: str, platform: str, specs: str) -> list[Package]:
    with tempfile.TemporaryDirectory() as scratch:
        create = ["create", "--dry-run", "--yes", f"--prefix={scratch}/prefix", *specs.split()]
        linked = _micromamba(channel, platform, *create).get("actions", {}).get("LINK", [])
    return [Package(package["name"], package["version"], package["url"]) for package in linked]


@cache
def _files(package: Package) -> list[str]:
    with reading(str(package)):
        if package.url.endswith(".tar.bz2"):
            with request(package.url) as response:
                return _listed_files(tarfile.open(fileobj=response, mode="r|bz2"))
        with open_seekable(package.url) as file, zipfile.ZipFile(file) as archive:
            for member in archive.namelist():
                if member.startswith("info-"):
                    stream = zstandard.open(io.BytesIO(archive.read(member)))
                    return _listed_files(tarfile.open(fileobj=stream, mode="r|"))
        raise OSError("it has no metadata")


def _listed_files(archive: tarfile.TarFile) -> list[str]:
    """Metadata comes first in an archive, so this reads little of it."""
    for member in archive:
        if member.name == "info/paths.json" and (file := archive.extractfile(member)):
            return [entry["_path"] for entry in json.load(file)["paths"]]
    raise OSError("it has no list of files")
