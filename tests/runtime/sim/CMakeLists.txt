include(Loaders.cmake)
add_subdirectory(xe2)

find_library(KGEN_LEVEL_ZERO_LOADER ze_loader)
find_program(KGEN_OPENCL_COMPILER clang HINTS ${LLVM_TOOLS_BINARY_DIR})
if(NOT TARGET kgen_sim OR NOT KGEN_LEVEL_ZERO_LOADER OR NOT KGEN_OPENCL_COMPILER)
  kgen_skipped_test(simulator "it needs the Level Zero loader and headers, OpenCL's headers and clang")
  return()
endif()

set(source ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cl)
add_custom_command(OUTPUT kernels.spv DEPENDS ${source}
  COMMAND ${KGEN_OPENCL_COMPILER} --target=spirv64v1.4 -cl-std=CL2.0 -O1 -c -emit-llvm ${source}
          -o kernels.bc
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/llc -filetype=obj kernels.bc -o kernels.spv)

add_executable(simulator_test SimulatorTest.cpp kernels.spv)
target_include_directories(simulator_test PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(simulator_test PRIVATE
                           KERNELS_SPIRV="${CMAKE_CURRENT_BINARY_DIR}/kernels.spv")
target_link_libraries(simulator_test PRIVATE kgen_doctest_main ${KGEN_LEVEL_ZERO_LOADER})
add_dependencies(simulator_test kgen_sim)
kgen_simulator_test(simulator COMMAND simulator_test)
