# What can be shown about xpu with Intel's own tools, and no Intel GPU.

set(environment KGEN_INTEL_DRIVER_DIR=${KGEN_TOOLS_DIR}/sid/root/usr/lib/x86_64-linux-gnu)
find_library(KGEN_LEVEL_ZERO_LOADER ze_loader)
if(TARGET kgen_sim AND KGEN_LEVEL_ZERO_LOADER)
  add_executable(xpu_real_driver RealDriver.cpp)
  target_link_libraries(xpu_real_driver PRIVATE kgen_runtime ${KGEN_LEVEL_ZERO_LOADER})
  if(TARGET kgen_sycl_runtime)
    add_executable(xpu_real_sycl RealSycl.cpp)
    target_link_libraries(xpu_real_sycl PRIVATE kgen_runtime kgen_sycl_runtime)
    add_library(xpu_always_resident MODULE AlwaysResident.cpp)
    target_link_libraries(xpu_always_resident PRIVATE ${KGEN_LEVEL_ZERO_LOADER})
    target_link_options(xpu_always_resident PRIVATE LINKER:--no-as-needed)
    list(APPEND environment KGEN_SYCL_ROOT=${KGEN_SYCL_ROOT}
         KGEN_ALWAYS_RESIDENT=$<TARGET_FILE:xpu_always_resident>)
  endif()
endif()

kgen_pytest(xpu_intel_rewrites FILES test_intel_rewrites.py LABELS xpu)
kgen_pytest(xpu_real_driver FILES test_real_driver.py LABELS xpu long ENVIRONMENT ${environment})
foreach(device bmg dg2 pvc)
  kgen_pytest(xpu_ocloc_${device} FILES test_offline_compiler.py ARGS -k ${device} LABELS xpu long
              ENVIRONMENT KGEN_OCLOC=$<$<BOOL:${KGEN_OCLOC}>:${KGEN_OCLOC}>)
endforeach()
