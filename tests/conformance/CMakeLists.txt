foreach(target xpu cpu cuda ref)
  kgen_pytest(conformance_${target} FILES . ARGS --target=${target} --tb=short LABELS conformance
              ENVIRONMENT CXX=${CMAKE_CXX_COMPILER})
  # The longest tests start first.
  set_tests_properties(conformance_${target} PROPERTIES COST 200)
endforeach()
