cmake_minimum_required(VERSION 3.25)
project(kgen VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/Toolchain.cmake)
include(cmake/Tools.cmake)

add_subdirectory(support)
add_subdirectory(dialects)
add_subdirectory(codegen)
add_subdirectory(runtime/sim)
add_subdirectory(compiler)

option(KGEN_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
if(KGEN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
