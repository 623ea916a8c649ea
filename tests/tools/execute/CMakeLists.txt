kgen_doctest(executor_test SOURCES ExecutorTest.cpp LABELS runtime
             LINK kgen_compiler kgen_execute kgen_frontend kgen_interpreter kgen_mock_cuda)
add_test(NAME executor_xpu_test COMMAND executor_test --no-skip --test-case=xpu*)
set_tests_properties(executor_xpu_test PROPERTIES SKIP_REGULAR_EXPRESSION "skipped: " LABELS runtime)
# It finds the simulator as kgen does, beside bin/.
if(TARGET kgen_sim)
  add_dependencies(executor_test kgen_sim)
endif()
