find_library(KGEN_LEVEL_ZERO_LOADER ze_loader)
if(NOT KGEN_LEVEL_ZERO_LOADER OR NOT KGEN_LEVEL_ZERO_INCLUDE_DIR)
  return()
endif()

kgen_add_library(example_mhc SPEC ${kgen_SPECS_DIR}/telechat4_mhc.kgen KERNELS telechat4_mhc_pre
                 DEFINES H=512 ACT=f32 TARGETS xpu ref)
add_executable(kgen_example_level_zero main.cpp)
target_link_libraries(kgen_example_level_zero PRIVATE example_mhc ${KGEN_LEVEL_ZERO_LOADER})
