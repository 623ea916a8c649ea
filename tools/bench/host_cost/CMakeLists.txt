if(NOT TARGET kgen_mock_level_zero)
  return()
endif()

kgen_add_library(host_cost_kernels TARGETS xpu cpu cuda KERNELS inkling_gate telechat4_mhc_pre
                 SPEC ${kgen_SPECS_DIR}/inkling_gate.kgen ${kgen_SPECS_DIR}/telechat4_mhc.kgen)
add_executable(kgen_bench_host_cost HostCost.cpp)
target_link_libraries(kgen_bench_host_cost PRIVATE host_cost_kernels kgen_mock_cuda
                      kgen_mock_level_zero)
target_compile_options(kgen_bench_host_cost PRIVATE -O2)
