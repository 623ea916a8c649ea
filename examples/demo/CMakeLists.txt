kgen_add_library(demo_gate SPEC ${kgen_SPECS_DIR}/inkling_gate.kgen KERNELS inkling_gate)
add_executable(kgen_demo main.cpp)
target_link_libraries(kgen_demo PRIVATE demo_gate)

if(TARGET kgen_example_level_zero AND TARGET kgen_sim)
  target_compile_definitions(kgen_demo PRIVATE SIMULATOR="$<TARGET_FILE:kgen_sim>")
  target_link_libraries(kgen_demo PRIVATE ${KGEN_LEVEL_ZERO_LOADER})
  add_dependencies(kgen_demo kgen_sim)
endif()
