"""Turns rows into claims, and judges each against its registry."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from fnmatch import fnmatchcase

from packaging.version import Version

from . import conda, wheels
from .errors import Unconfirmed, Wrong
from .rows import ARCHITECTURES, PLACEHOLDER, Row


class Verdict(StrEnum):
    """What is known of a claim."""

    CONFIRMED = "confirmed"
    WRONG = "wrong"
    UNCONFIRMED = "unconfirmed"


@dataclass(frozen=True)
class Claim:
    """That `requirement`, given to `installer`, brings `soname` on `architecture`."""

    installer: str
    requirement: str
    soname: str
    architecture: str


@dataclass(frozen=True)
class Finding:
    """`reason` is empty for a confirmed claim."""

    claim: Claim
    verdict: Verdict
    reason: str = ""

    def __str__(self) -> str:
        claim = self.claim
        subject = f"{claim.soname} on {claim.architecture} from {claim.installer}"
        line = f"{self.verdict}: {subject} '{claim.requirement}'"
        return f"{line}: {self.reason}" if self.reason else line


def judge_row(row: Row, installer: str, channel: str) -> Iterator[Finding]:
    """Judge the row's pip or conda field for each soname that it covers and each architecture."""
    template = row.pip if installer == "pip" else row.conda
    only = row.pip_architecture if installer == "pip" else row.conda_architecture
    if not template:
        return
    try:
        versions = _soname_versions(row, installer, channel)
    except Unconfirmed as error:
        for architecture in [only] if only else ARCHITECTURES:
            claim = Claim(installer, template, _soname(row, row.version), architecture)
            yield Finding(claim, Verdict.UNCONFIRMED, str(error))
        return
    for version in versions:
        requirement = template.replace(PLACEHOLDER, version)
        for architecture in ARCHITECTURES:
            claim = Claim(installer, requirement, _soname(row, version), architecture)
            finding = _judge(claim, row, channel)
            if only in ("", architecture):
                yield finding
            elif finding.verdict == Verdict.CONFIRMED:
                yield Finding(claim, Verdict.WRONG, f"it exists, but the row says only {only}")


def _soname(row: Row, version: str) -> str:
    return f"{row.library}.so.{version}" if version else f"{row.library}.so"


def _soname_versions(row: Row, installer: str, channel: str) -> list[str]:
    """A glob stands for each MAJOR.MINOR of the package that it matches."""
    if not set(row.version) & set("*?["):
        return [row.version]
    if installer == "pip":
        published = wheels.versions(row.pip.replace(PLACEHOLDER, "0"))
    else:
        published = conda.versions(channel, row.conda)
    minors = {".".join(version.split(".")[:2]) for version in published}
    if matching := [minor for minor in minors if fnmatchcase(minor, row.version)]:
        return sorted(matching, key=Version)
    raise Unconfirmed(f"no version of the package matches {row.version}")


def _judge(claim: Claim, row: Row, channel: str) -> Finding:
    try:
        if claim.installer == "pip":
            directories = row.wheel_directories
            wheels.confirm(claim.requirement, claim.architecture, claim.soname, directories)
        else:
            conda.confirm(channel, claim.requirement, claim.architecture, claim.soname)
    except Wrong as error:
        return Finding(claim, Verdict.WRONG, str(error))
    except Unconfirmed as error:
        return Finding(claim, Verdict.UNCONFIRMED, str(error))
    return Finding(claim, Verdict.CONFIRMED)
