import os
import sys
from pathlib import Path

import pytest

PACKAGE = Path(os.environ["KGEN_BUILD_DIR"]) / "python"
sys.path.insert(0, str(PACKAGE))


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    os.environ["PYTHONPATH"] = str(PACKAGE)
    os.environ.setdefault("KGEN_CACHE", str(tmp_path_factory.mktemp("cache")))
