find_package(doctest REQUIRED)
find_program(KGEN_PYTHON python3 HINTS ${PROJECT_SOURCE_DIR}/.tools/venv/bin REQUIRED)

set(simulator_cache KGEN_SIM_CACHE=${PROJECT_BINARY_DIR}/bmg-cache)
set(python_cache PYTHONDONTWRITEBYTECODE= PYTHONPYCACHEPREFIX=${PROJECT_BINARY_DIR}/pycache)

add_library(kgen_doctest_main OBJECT DoctestMain.cpp)
target_link_libraries(kgen_doctest_main PUBLIC doctest::doctest)

# kgen_doctest(NAME SOURCES file... [LINK library...] [LABELS label...] [ENVIRONMENT A=B...] [NO_MLIR])
# builds and registers the program NAME. NO_MLIR is for tests of code that must not need LLVM.
function(kgen_doctest name)
  cmake_parse_arguments(ARG "NO_MLIR" "" "SOURCES;LINK;LABELS;ENVIRONMENT" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE kgen_doctest_main ${ARG_LINK})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  if(NOT ARG_NO_MLIR)
    target_link_libraries(${name} PRIVATE kgen_mlir)
    target_precompile_headers(${name} REUSE_FROM kgen_precompiled)
    # CMake gives programs -fPIE, and the header was precompiled with -fPIC.
    set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
    target_compile_options(${name} PRIVATE -fPIC)
  endif()
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES
    SKIP_RETURN_CODE 77 LABELS "${ARG_LABELS}" ENVIRONMENT "${ARG_ENVIRONMENT}")
endfunction()

# kgen_pytest(NAME FILES file... [ARGS option...] [LABELS label...] [ENVIRONMENT A=B...])
# registers Python tests.
function(kgen_pytest name)
  cmake_parse_arguments(ARG "" "" "FILES;ARGS;LABELS;ENVIRONMENT" ${ARGN})
  add_test(NAME ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
           COMMAND ${KGEN_PYTHON} -m pytest -q ${ARG_ARGS} ${ARG_FILES})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS "${ARG_LABELS}"
    ENVIRONMENT "KGEN_BUILD_DIR=${PROJECT_BINARY_DIR};${simulator_cache};${python_cache};${ARG_ENVIRONMENT}")
endfunction()

# Every *.mlir and *.test file below this folder is a lit test.
add_test(NAME lit COMMAND ${KGEN_PYTHON} -c "from lit.main import main; main()" -sv -j2
         -Dscratch=${CMAKE_CURRENT_BINARY_DIR}/lit
         -Dtools=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}:${LLVM_TOOLS_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR})

# Adds each outermost folder that has a CMakeLists.txt.
file(GLOB_RECURSE folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CMakeLists.txt)
list(REMOVE_ITEM folders CMakeLists.txt)
list(TRANSFORM folders REPLACE "CMakeLists.txt$" "")
list(SORT folders)
set(outer "^$")
foreach(folder ${folders})
  if(NOT folder MATCHES "${outer}")
    add_subdirectory(${folder})
    set(outer "^${folder}")
  endif()
endforeach()
