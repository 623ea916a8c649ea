"""Says what a run of ctest left out, and why, from its JUnit report."""

import argparse
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path
from xml.etree import ElementTree

# A suite prints one such line for each reason. pytest's end in the number of cases.
LEFT_OUT = re.compile(r"\b(skipped|slow): (.+?)(?: \[(\d+)\])?$", re.MULTILINE)
# No installation can mend these.
HARDWARE = re.compile(
    r"no CUDA device|cannot open the CUDA driver|finds no Intel GPU|this CPU cannot run|"
    r"this machine is not x86-64"
)

Reasons = dict[str, Counter[str]]


def reasons_in(report: Path) -> dict[str, Reasons]:
    """For "skipped" and "slow": each reason, and the cases of each suite. 0 is the whole suite."""
    found: dict[str, Reasons] = {"skipped": defaultdict(Counter), "slow": defaultdict(Counter)}
    for suite in ElementTree.parse(report).iter("testcase"):
        name = suite.attrib["name"]
        output = suite.findtext("system-out", "").strip()
        lines = LEFT_OUT.findall(output)
        if suite.find("skipped") is not None and not lines:
            lines = [("skipped", output.rpartition("\n")[2] or "it gave no reason", "")]
        for kind, reason, count in lines:
            found[kind][reason][name] += int(count or 0)
    return found


def show(title: str, reasons: Reasons) -> None:
    if reasons:
        print(f"\n{title}")
    for reason, suites in sorted(reasons.items()):
        places = (f"{name} ({count or 'all'})" for name, count in sorted(suites.items()))
        print(f"  {reason}\n    {', '.join(places)}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path)
    parser.add_argument("--strict", action="store_true", help="fail unless hardware is the reason")
    options = parser.parse_args()

    found = reasons_in(options.report)
    skipped = found["skipped"]
    avoidable = {why: suites for why, suites in skipped.items() if not HARDWARE.search(why)}
    hardware = {why: suites for why, suites in skipped.items() if why not in avoidable}
    show("Left to ./dev slow:", found["slow"])
    show("Skipped, for want of a GPU or an instruction set:", hardware)
    show("Skipped, which CI does not allow:", avoidable)
    if not skipped:
        print("\nNothing was skipped.")
    return 1 if options.strict and avoidable else 0


if __name__ == "__main__":
    sys.exit(main())
