kgen_pytest(plan_sizes FILES .)
