"""Writes conf/gpus.ini, the compute capability of each of NVIDIA's PCI device IDs.

    python3 tools/gpus.py PCI_IDS > conf/gpus.ini

PCI_IDS is the list of the PCI ID Project, https://pci-ids.ucw.cz/.
"""

import re
import sys
import textwrap
from collections import defaultdict
from pathlib import Path

# Patterns for a chip's name. The first that matches counts; any other chip stays unknown.
CAPABILITIES = {
    "GF1": "2.0",
    "GK10": "3.0",
    "GK210": "3.7",
    "GK": "3.5",
    "GM10": "5.0",
    "GM20": "5.2",
    "GP100": "6.0",
    "GP10[2-8]": "6.1",
    "GV100": "7.0",
    "TU1": "7.5",
    "GA100": "8.0",
    "GA10[2-7]": "8.6",
    "AD10": "8.9",
    "GH100": "9.0",
    "GB10[02]": "10.0",
    "GB110": "10.3",
    "GB10B": "11.0",
    "GB20[2-7]": "12.0",
    "GB20B": "12.1",
}
NOT_A_GPU = re.compile("Audio|USB|NVSwitch|bridge|host", re.IGNORECASE)
CONSUMER = re.compile("GeForce|TITAN", re.IGNORECASE)
HEADER = """\
; The compute capability of each GPU. Written by tools/gpus.py from the PCI ID Project's list,
; version {version}; do not edit.
;
;   consumer  The PCI device IDs of GeForce and Titan cards, which no compat driver serves.
;   other     Those of the rest."""


def main() -> None:
    text = Path(sys.argv[1]).read_text(encoding="utf-8")
    version = re.search(r"Version: (\S+)", text)
    vendor = re.search(r"^10de .*\n((?:[\t#].*\n)*)", text, re.MULTILINE)
    if not version or not vendor:
        sys.exit(f"{sys.argv[1]} is not a list of PCI IDs")

    ids: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for device, name in re.findall(r"^\t([0-9a-f]{4}) +(.*)", vendor[1], re.MULTILINE):
        capability = next((c for chip, c in CAPABILITIES.items() if re.match(chip, name)), None)
        if capability and not NOT_A_GPU.search(name):
            ids[capability]["consumer" if CONSUMER.search(name) else "other"].append(device)

    print(HEADER.format(version=version[1]))
    for capability in sorted(ids, key=float):
        print(f"\n[{capability}]")
        for kind, devices in sorted(ids[capability].items()):
            for line in textwrap.wrap(", ".join(devices), 88):
                print(f"{kind} = {line.rstrip(',')}")


if __name__ == "__main__":
    main()
