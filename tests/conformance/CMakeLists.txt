# The two simulated devices share their libraries, so one folder is a lock.
function(kgen_conformance name target)
  kgen_pytest(conformance_${name} FILES . ARGS --target=${target} --tb=short ${ARGN}
              LABELS conformance ENVIRONMENT CXX=${CMAKE_CXX_COMPILER})
  # The longest tests start first.
  set_tests_properties(conformance_${name} PROPERTIES COST 200 RESOURCE_LOCK libraries_${target})
endfunction()

foreach(target xpu cpu cuda ref)
  kgen_conformance(${target} ${target})
endforeach()
kgen_conformance(bmg xpu --simulate=bmg)
set_property(TEST conformance_xpu conformance_bmg APPEND PROPERTY LABELS slow)
