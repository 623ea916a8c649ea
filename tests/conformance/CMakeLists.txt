# Suites of one target share their libraries, so its folder is a lock.
function(kgen_conformance name target)
  cmake_parse_arguments(ARG "" "" "ARGS;LABELS" ${ARGN})
  kgen_pytest(conformance_${name} ARGS --target=${target} --tb=short ${ARG_ARGS}
              LABELS conformance ${ARG_LABELS} ENVIRONMENT CXX=${CMAKE_CXX_COMPILER})
  # The longest tests start first.
  set_tests_properties(conformance_${name} PROPERTIES COST 200 RESOURCE_LOCK libraries_${target})
endfunction()

kgen_conformance(xpu xpu LABELS long slow)
kgen_conformance(bmg xpu ARGS --simulate=bmg LABELS long slow)
kgen_conformance(cpu cpu ARGS --ignore=test_general.py)
kgen_conformance(cpu_general cpu ARGS test_general.py LABELS long)
kgen_conformance(cuda cuda LABELS long)
kgen_conformance(ref ref LABELS long)
