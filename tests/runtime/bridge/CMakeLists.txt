# The ordering and lifetime tests are written once, and each program supplies a kind of queue.
include(../sim/Loaders.cmake)

set(contract OrderingTest.cpp LifetimeTest.cpp)
add_library(bridge_contract OBJECT ${contract})
target_link_libraries(bridge_contract PUBLIC kgen_bridge doctest::doctest)

function(bridge_program name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINK" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE kgen_doctest_main ${ARG_LINK})
endfunction()

kgen_doctest(bridge_no_gpu SOURCES NoGpuTest.cpp LINK kgen_bridge LABELS bridge NO_MLIR)
kgen_doctest(bridge_list_capture SOURCES ListCaptureTest.cpp LINK kgen_bridge LABELS bridge NO_MLIR)
kgen_doctest(bridge_fork SOURCES ForkTest.cpp LINK kgen_bridge LABELS bridge NO_MLIR)

bridge_program(bridge_cuda_test SOURCES CudaTest.cpp LINK bridge_contract)
add_test(NAME bridge_cuda COMMAND bridge_cuda_test --test-suite-exclude=fault)
add_test(NAME bridge_cuda_fault COMMAND bridge_cuda_test --test-suite=fault)
set_tests_properties(bridge_cuda bridge_cuda_fault PROPERTIES SKIP_RETURN_CODE 77 LABELS bridge)

include(CheckCXXSourceRuns)
set(CMAKE_REQUIRED_FLAGS -fsanitize=thread)
check_cxx_source_runs("int main() {}" KGEN_HAS_THREAD_SANITIZER)
unset(CMAKE_REQUIRED_FLAGS)
if(KGEN_HAS_THREAD_SANITIZER)
  set(runtime bridge/Bridge.cpp core/Status.cpp cuda/Driver.cpp level_zero/Driver.cpp)
  list(TRANSFORM runtime PREPEND ${PROJECT_SOURCE_DIR}/runtime/)
  add_library(bridge_contract_tsan OBJECT ${contract} ${runtime})
  target_include_directories(bridge_contract_tsan PUBLIC ${PROJECT_SOURCE_DIR}
                             ${PROJECT_SOURCE_DIR}/runtime/include)
  target_compile_options(bridge_contract_tsan PUBLIC -fsanitize=thread -g1)
  target_link_options(bridge_contract_tsan PUBLIC -fsanitize=thread)
else()
  kgen_skipped_test(bridge_tsan "ThreadSanitizer does not run here" bridge)
endif()

find_library(KGEN_LEVEL_ZERO_LOADER ze_loader)
if(TARGET kgen_sim AND KGEN_LEVEL_ZERO_LOADER)
  bridge_program(bridge_list_test SOURCES CommandListTest.cpp
                 LINK bridge_contract ${KGEN_LEVEL_ZERO_LOADER})
  bridge_program(bridge_cost_test SOURCES CostTest.cpp LINK kgen_bridge ${KGEN_LEVEL_ZERO_LOADER})
  kgen_simulator_test(bridge_list COMMAND bridge_list_test LABELS bridge long)
  # With several drivers, the loader wraps handles. This makes it do so with one.
  kgen_simulator_test(bridge_wrapped_list COMMAND bridge_list_test --test-suite=graphs LABELS bridge
                      ENVIRONMENT ZE_ENABLE_LOADER_INTERCEPT=1)
  kgen_simulator_test(bridge_unordered_list COMMAND bridge_list_test --test-suite-exclude=long
                      LABELS bridge ENVIRONMENT KGEN_TEST_UNORDERED_LIST=1)
  kgen_simulator_test(bridge_cost COMMAND bridge_cost_test LABELS bridge
                      ENVIRONMENT ZE_ENABLE_VALIDATION_LAYER=0)
  if(KGEN_HAS_THREAD_SANITIZER)
    kgen_add_simulator(kgen_sim_tsan)
    target_compile_options(kgen_sim_tsan PRIVATE -fsanitize=thread -g1)
    bridge_program(bridge_list_tsan_test SOURCES CommandListTest.cpp
                   LINK bridge_contract_tsan ${KGEN_LEVEL_ZERO_LOADER})
    add_test(NAME bridge_list_tsan COMMAND bridge_list_tsan_test --test-suite-exclude=racy)
    set_tests_properties(bridge_list_tsan PROPERTIES SKIP_RETURN_CODE 77 LABELS "bridge;long" TIMEOUT 900
                         ENVIRONMENT ZE_ENABLE_ALT_DRIVERS=$<TARGET_FILE:kgen_sim_tsan>)
  endif()
else()
  kgen_skipped_test(bridge_list "it needs the simulator and the Level Zero loader" bridge)
endif()

if(TARGET kgen_sycl_runtime)
  bridge_program(bridge_sycl_test SOURCES SyclTest.cpp LINK bridge_contract kgen_sycl_runtime)
  kgen_sycl_test(bridge_sycl_cpu cpu COMMAND bridge_sycl_test LABELS bridge)
  # SYCL has three ways to drive Level Zero. On the simulator, it records graphs itself only in
  # the first, and has the driver record them in the third.
  kgen_sycl_test(bridge_sycl_l0 simulator LABELS bridge
                 COMMAND bridge_sycl_test --test-suite-exclude=long ENVIRONMENT UR_L0_BATCH_SIZE=1)
  kgen_sycl_test(bridge_sycl_l0_immediate simulator LABELS bridge
                 COMMAND bridge_sycl_test --test-suite-exclude=long,graphs
                 ENVIRONMENT UR_L0_USE_IMMEDIATE_COMMANDLISTS=1)
  kgen_sycl_test(bridge_sycl_l0_v2 simulator LABELS bridge
                 COMMAND bridge_sycl_test --test-suite-exclude=long
                 ENVIRONMENT UR_LOADER_USE_LEVEL_ZERO_V2=1 KGEN_TEST_NATIVE_GRAPHS=1)
  kgen_sycl_test(bridge_sycl_host_task simulator LABELS bridge
                 COMMAND bridge_sycl_test --test-suite-exclude=long ENVIRONMENT KGEN_BRIDGE=host_task UR_L0_BATCH_SIZE=1)
  foreach(mode l0 host_task)
    foreach(v2 0 1)
      kgen_sycl_test(bridge_sycl_lost_${mode}_${v2} simulator LABELS bridge
                     COMMAND bridge_sycl_test --no-skip --test-suite=fault
                     ENVIRONMENT KGEN_BRIDGE=${mode} UR_LOADER_USE_LEVEL_ZERO_V2=${v2} UR_L0_BATCH_SIZE=1)
    endforeach()
  endforeach()
  if(KGEN_HAS_THREAD_SANITIZER)
    bridge_program(bridge_sycl_tsan_test SOURCES SyclTest.cpp
                   LINK bridge_contract_tsan kgen_sycl_runtime)
    kgen_sycl_test(bridge_sycl_tsan cpu LABELS bridge
                   COMMAND bridge_sycl_tsan_test --test-suite-exclude=long,racy
                   ENVIRONMENT TSAN_OPTIONS=ignore_noninstrumented_modules=1)
  endif()
else()
  kgen_skipped_test(bridge_sycl "Intel's SYCL runtime is not installed" bridge)
endif()
