include(${PROJECT_SOURCE_DIR}/tests/runtime/sim/Loaders.cmake)
include(${PROJECT_SOURCE_DIR}/tests/pytorch/Caches.cmake)

find_library(KGEN_LEVEL_ZERO_LOADER ze_loader)
if(TARGET kgen_sim AND KGEN_LEVEL_ZERO_LOADER)
  add_subdirectory(${PROJECT_SOURCE_DIR}/examples/hybrid_decode hybrid_decode)
  kgen_simulator_test(hybrid_decode COMMAND hybrid_decode LABELS bridge)

  add_executable(bridge_bench ${PROJECT_SOURCE_DIR}/tools/bench/bridge.cpp)
  target_link_libraries(bridge_bench PRIVATE kgen_bridge ${KGEN_LEVEL_ZERO_LOADER})
  target_compile_definitions(bridge_bench PRIVATE KGEN_SIMULATOR="$<TARGET_FILE:kgen_sim>")
  add_dependencies(bridge_bench kgen_sim)
else()
  kgen_skipped_test(hybrid_decode "it needs the simulator and the Level Zero loader" bridge)
endif()

# The tests build the binding as a user would. This copy is for the compiler's and linter's checks.
add_library(bridge_binding OBJECT ${PROJECT_SOURCE_DIR}/examples/hybrid_torch/binding.cpp)
target_link_libraries(bridge_binding PRIVATE kgen_bridge)

set(environment "")
if(TARGET kgen_sycl_runtime)
  add_library(sycl_stream MODULE SyclStream.cpp)
  target_link_libraries(sycl_stream PRIVATE kgen_sycl_runtime)
  set(environment ${KGEN_SYCL_CPU_ENVIRONMENT} KGEN_SYCL_ROOT=${KGEN_SYCL_ROOT}
                  KGEN_SYCL_STREAM=$<TARGET_FILE:sycl_stream>)
  if(TARGET kgen_sim AND KGEN_NEW_LOADER_DIR)
    list(APPEND environment KGEN_SIMULATOR=$<TARGET_FILE:kgen_sim>
         KGEN_NEW_LOADER_DIR=${KGEN_NEW_LOADER_DIR})
  endif()
endif()
kgen_pytest(bridge_torch FILES test_stream_bridge.py LABELS bridge torch
            ENVIRONMENT ${environment} ${torch_caches})
