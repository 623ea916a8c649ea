kgen_add_library(demo_kernels
                 SPEC ${kgen_SPECS_DIR}/inkling_gate.kgen ${kgen_SPECS_DIR}/telechat4_mhc.kgen
                 KERNELS inkling_gate telechat4_mhc_pre TARGETS xpu cpu ref)
add_executable(kgen_demo InklingGate.cpp MhcPre.cpp Xpu.cpp main.cpp)
target_include_directories(kgen_demo PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(kgen_demo PRIVATE demo_kernels)

if(TARGET kgen_example_level_zero AND TARGET kgen_sim)
  target_compile_definitions(kgen_demo PRIVATE SIMULATOR="$<TARGET_FILE:kgen_sim>")
  target_link_libraries(kgen_demo PRIVATE ${KGEN_LEVEL_ZERO_LOADER} ${CMAKE_DL_LIBS})
  add_dependencies(kgen_demo kgen_sim)
endif()
