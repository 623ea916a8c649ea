# What can be shown about xpu with Intel's own tools, and no Intel GPU.

find_library(KGEN_LEVEL_ZERO_LOADER ze_loader)
if(KGEN_LEVEL_ZERO_LOADER)
  add_executable(xpu_real_driver RealDriver.cpp)
  target_link_libraries(xpu_real_driver PRIVATE kgen_runtime ${KGEN_LEVEL_ZERO_LOADER})
endif()

kgen_pytest(xpu_real_driver FILES test_real_driver.py LABELS xpu
  ENVIRONMENT KGEN_NEW_LOADER_DIR=$<$<BOOL:${KGEN_NEW_LOADER_DIR}>:${KGEN_NEW_LOADER_DIR}>)
foreach(device bmg dg2 pvc)
  kgen_pytest(xpu_ocloc_${device} FILES test_offline_compiler.py ARGS -k ${device} LABELS xpu
              ENVIRONMENT KGEN_OCLOC=$<$<BOOL:${KGEN_OCLOC}>:${KGEN_OCLOC}>)
endforeach()
