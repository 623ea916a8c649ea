kgen_pytest(cli FILES . LABELS cli)
