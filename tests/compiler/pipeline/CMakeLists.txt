kgen_pytest(pipeline FILES . LABELS long)
