kgen_pytest(lane_numerics FILES test_numerics.py)
