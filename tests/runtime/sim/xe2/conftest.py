import functools
import sys

import pytest
from harness import ROOT

# Level Zero is opened as in the conformance suite.
sys.path.append(str(ROOT / "tests/conformance"))


@pytest.fixture(scope="session")
def compiled(tmp_path_factory):
    """Gives a theme's Battlemage binary, which is compiled once."""
    from battlemage import OCLOC, Binary

    if not OCLOC.exists():
        pytest.skip("there is no ocloc that knows Battlemage")
    return functools.cache(lambda theme: Binary(theme, tmp_path_factory.mktemp(theme)))
