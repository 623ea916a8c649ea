kgen_pytest(plan_workspace FILES test_workspace.py)
