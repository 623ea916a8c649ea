kgen_pytest(python_evaluate FILES test_evaluate.py)
kgen_pytest(python_load FILES test_load.py LABELS torch long)
kgen_pytest(python_engines FILES test_engines.py LABELS torch long)
