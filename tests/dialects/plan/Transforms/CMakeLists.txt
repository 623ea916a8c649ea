kgen_pytest(plan_sizes FILES . LABELS long)
