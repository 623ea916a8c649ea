kgen_pytest(skip_reports FILES .)
