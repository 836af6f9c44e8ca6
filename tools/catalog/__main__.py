"""The command: judge every package of the catalog, and write their sizes."""

import argparse
import sys
from collections import Counter
from pathlib import Path

from .claims import Finding, Verdict, judge_row
from .rows import read_rows
from .sizes import write_sizes

CONF = Path(__file__).parents[2] / "conf"
INSTALLERS = ("pip", "conda")


def main() -> int:
    """Print what is not confirmed, and return 1 if anything is wrong."""
    parser = argparse.ArgumentParser(
        "python3 -m tools.catalog", description="Confirm the catalog's packages"
    )
    parser.add_argument("--catalog", type=Path, default=CONF / "catalog.ini")
    parser.add_argument("--sizes", type=Path, default=CONF / "sizes.ini", help="the file to write")
    parser.add_argument("--channel", default="conda-forge", help="the conda channel")
    parser.add_argument("--only", choices=INSTALLERS, help="leave out the other installer")
    parser.add_argument("--verbose", action="store_true", help="print confirmed claims too")
    arguments = parser.parse_args()

    try:
        rows = read_rows(arguments.catalog)
    except OSError as error:
        parser.error(str(error))
    findings: list[Finding] = []
    for installer in [arguments.only] if arguments.only else INSTALLERS:
        for row in rows:
            for finding in judge_row(row, installer, arguments.channel):
                findings.append(finding)
                if arguments.verbose or finding.verdict != Verdict.CONFIRMED:
                    print(finding, flush=True)
    if arguments.only != "conda":
        write_sizes(arguments.sizes, findings)
    counts = Counter(finding.verdict for finding in findings)
    print(", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict))
    return 1 if counts[Verdict.WRONG] else 0


if __name__ == "__main__":
    sys.exit(main())
