import json

import pytest
from harness import SPECS, kgen


@pytest.mark.parametrize("width", [128, 35840])
def test_four_streams_need_under_a_quarter_of_their_size(tmp_path, width):
    kernel = ["-k", "telechat4_mhc_post_pre", "-D", f"H={width}"]
    kgen("build", SPECS / "telechat4_mhc.kgen", *kernel, "-t", "xpu,cpu,cuda,ref", "-o", tmp_path)
    (manifest,) = json.loads((tmp_path / "telechat4_mhc.json").read_text())["kernels"]
    residual_bytes = 4 * width * 2
    for variant in manifest["variants"]:
        for plan in variant["plans"]:
            assert plan["workspace_bytes_per_token"] <= residual_bytes / 4, variant["name"]
