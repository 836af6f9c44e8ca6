"""The command: fetch the pinned releases, compare them, and write the table."""

import argparse
import sys
from pathlib import Path

from .inputs import read_inputs
from .pairs import Pair, compare_sonames
from .releases import read_releases
from .table import format_table

HERE = Path(__file__).parent


def main() -> None:
    """Write the table only once every library has been compared."""
    parser = argparse.ArgumentParser("python3 -m tools.abi", description="Regenerate the ABI table")
    parser.add_argument("--inputs", type=Path, default=HERE / "inputs.toml")
    parser.add_argument("--output", type=Path, default=HERE.parents[1] / "conf" / "abi.ini")
    arguments = parser.parse_args()

    inputs = read_inputs(arguments.inputs)
    for toolkit in inputs.toolkits:
        for package in toolkit:
            package.fetch()
    pairs: list[Pair] = []
    for library in inputs.libraries:
        print(f"comparing {library.name}", file=sys.stderr)
        pairs += compare_sonames(library, read_releases(library, inputs.toolkits))
    arguments.output.write_text(format_table(pairs), encoding="ascii")


if __name__ == "__main__":
    main()
