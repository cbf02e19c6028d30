"""Time everything, small and large, with peak memory. Run it on an otherwise idle machine.

    python benchmarks/speed.py                     # every part: about half an hour on two cores
    python benchmarks/speed.py commands embedding  # some parts

commands    each command as a whole process, on a folder of class folders
embedding   `scan` beside timm in float32 behind a DataLoader, on small and 12-megapixel JPEGs
rounds      `ActiveLearner` from 10,000 rows to a million, and its peer where that fits
project     each feature of a project as a command, in Python and on the page; to a million files
selectors   selector_speed.py
page        page.py
"""

import argparse
import subprocess
import sys
from pathlib import Path

PARTS = {
    "commands": "speed_commands",
    "embedding": "speed_embedding",
    "rounds": "speed_rounds",
    "project": "speed_project",
    "selectors": "selector_speed",
    "page": "page",
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", default=list(PARTS))
    for part in parser.parse_args().parts:
        print(f"\n## {part}\n", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(f"{PARTS[part]}.py")], check=True)
