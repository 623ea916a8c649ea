include(${PROJECT_SOURCE_DIR}/tests/runtime/sim/Loaders.cmake)

add_test(NAME example_demo COMMAND kgen_demo)

if(TARGET kgen_example_level_zero AND TARGET kgen_sim)
  kgen_simulator_test(example_level_zero COMMAND kgen_example_level_zero LABELS runtime)
else()
  kgen_skipped_test(example_level_zero "there is no Level Zero loader or no simulator" runtime)
endif()
