kgen_pytest(oracle FILES test_oracle.py)
