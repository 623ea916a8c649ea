# The runtime needs no LLVM. `cmake -S runtime` builds it alone.
cmake_minimum_required(VERSION 3.25)
if(NOT PROJECT_NAME)
  project(kgen_runtime LANGUAGES CXX)
endif()

find_package(Threads REQUIRED)

add_library(kgen_runtime STATIC
  core/Arguments.cpp core/Arrays.cpp core/Choice.cpp core/Device.cpp core/Matching.cpp
  core/Queries.cpp core/Run.cpp core/Sizes.cpp core/Status.cpp
  cpu/Dispatch.cpp cpu/Features.cpp cpu/Pool.cpp
  cuda/CudaDevice.cpp cuda/Driver.cpp
  level_zero/Agreement.cpp level_zero/Driver.cpp level_zero/XpuDevice.cpp)
set_target_properties(kgen_runtime PROPERTIES CXX_STANDARD 17 POSITION_INDEPENDENT_CODE ON)
target_include_directories(kgen_runtime PUBLIC include ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_compile_options(kgen_runtime PRIVATE -O2)
target_link_libraries(kgen_runtime PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

add_subdirectory(bridge)
add_subdirectory(sim)
