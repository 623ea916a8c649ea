kgen_pytest(cli FILES . ARGS --ignore=test_process.py --ignore=test_simulators.py LABELS cli)
kgen_pytest(cli_process FILES test_process.py LABELS cli long)
kgen_pytest(cli_simulators FILES test_simulators.py LABELS cli long)
set_tests_properties(cli PROPERTIES COST 100)
