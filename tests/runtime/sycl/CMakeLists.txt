include(../sim/Loaders.cmake)

if(NOT TARGET kgen_sycl_runtime)
  kgen_skipped_test(sycl_adapter "Intel's SYCL runtime is not installed")
  return()
endif()

kgen_add_library(sycl_adapter_kernels SPEC adapter.kgen TARGETS xpu)
add_executable(sycl_adapter_test AdapterTest.cpp)
target_include_directories(sycl_adapter_test PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(sycl_adapter_test PRIVATE sycl_adapter_kernels kgen_doctest_main
                      kgen_sycl_runtime ${CMAKE_DL_LIBS})
kgen_sycl_test(sycl_adapter_cpu cpu COMMAND sycl_adapter_test)
kgen_sycl_test(sycl_adapter_l0 simulator COMMAND sycl_adapter_test)
kgen_sycl_test(sycl_adapter_l0_v2 simulator COMMAND sycl_adapter_test
               ENVIRONMENT UR_LOADER_USE_LEVEL_ZERO_V2=1 KGEN_TEST_NATIVE_GRAPHS=1)
