import sys

from harness import ROOT

sys.path.insert(0, str(ROOT / "tools" / "bench"))
