kgen_pytest(bench_scripts FILES . LABELS torch)
