# Finds LLVM and MLIR, and defines how the compiler's own libraries are built.

find_program(KGEN_CCACHE ccache)
if(KGEN_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_CURRENT_LIST_DIR}/cached-compile ${PROJECT_SOURCE_DIR})
endif()

find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
find_package(fmt REQUIRED)
list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})

option(KGEN_WERROR "Treat compiler warnings as errors" OFF)
# An options struct is written with the fields that differ from their defaults.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${KGEN_WERROR}>:-Werror>)

add_library(kgen_mlir INTERFACE)
target_include_directories(kgen_mlir INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(kgen_mlir SYSTEM INTERFACE ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS}
                           ${PROJECT_BINARY_DIR}/generated)
target_compile_definitions(kgen_mlir INTERFACE KGEN_VERSION="${PROJECT_VERSION}")
if(SKBUILD)
  # The targets of MLIR's archives would bring in the shared LLVM. lld takes the members it needs.
  file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
  target_link_libraries(kgen_mlir INTERFACE ${archives} z zstd fmt::fmt)
  target_link_options(kgen_mlir INTERFACE -fuse-ld=lld LINKER:--gc-sections,--as-needed,--icf=safe)
else()
  target_link_libraries(kgen_mlir INTERFACE MLIR LLVM fmt::fmt)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # ccache can only reuse objects if the precompiled header has the same bytes each time.
  target_compile_options(kgen_mlir INTERFACE "SHELL:-Xclang -fno-pch-timestamp")
endif()

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/Precompiled.cpp CONTENT "")
add_library(kgen_precompiled OBJECT ${PROJECT_BINARY_DIR}/generated/Precompiled.cpp)
target_link_libraries(kgen_precompiled PRIVATE kgen_mlir)
set_property(TARGET kgen_precompiled PROPERTY CXX_COMPILER_LAUNCHER "")
target_precompile_headers(kgen_precompiled PRIVATE <compiler/support/Precompiled.h>)
# The precompiled header holds this folder's path. ccache hashes this file in its place, and so
# shares objects between checkouts.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS compiler/support/Precompiled.h)
file(SHA256 ${PROJECT_SOURCE_DIR}/compiler/support/Precompiled.h precompiled_hash)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/CMakeFiles/kgen_precompiled.dir/cmake_pch.hxx.pch.sum
     CONTENT "${precompiled_hash} ${LLVM_PACKAGE_VERSION} ${fmt_VERSION}")

# kgen_compiler_library(NAME SOURCES file... [LINK library...] [DEPENDS target...])
function(kgen_compiler_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINK;DEPENDS" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  target_link_libraries(${name} PUBLIC kgen_mlir ${ARG_LINK})
  target_precompile_headers(${name} REUSE_FROM kgen_precompiled)
  if(ARG_DEPENDS)
    add_dependencies(${name} ${ARG_DEPENDS})
  endif()
endfunction()

# kgen_tablegen(TARGET FILE.td DIALECT part...) writes FILE<part>.h.inc and .cpp.inc, where a part
# is Dialect, Ops, Enums, Attrs, Types or Passes. A FILE named for its part does not repeat it.
function(kgen_tablegen target source dialect)
  set(generator_Dialect dialect)
  set(generator_Ops op)
  set(generator_Enums enum)
  set(generator_Attrs attrdef)
  set(generator_Types typedef)
  set(generator_Passes pass)
  cmake_path(ABSOLUTE_PATH source)
  cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE stem)
  cmake_path(REMOVE_EXTENSION stem)
  cmake_path(GET stem PARENT_PATH folder)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated/${folder})
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  set(extensions h cpp)
  set(kinds decls defs)
  if(ARGN STREQUAL "Passes")
    set(extensions h)
    set(kinds decls)
  endif()
  foreach(part ${ARGN})
    foreach(extension kind IN ZIP_LISTS extensions kinds)
      string(REGEX REPLACE "${part}$" "" base ${stem})
      set(output ${PROJECT_BINARY_DIR}/generated/${base}${part}.${extension}.inc)
      add_custom_command(OUTPUT ${output} DEPENDS ${source} DEPFILE ${output}.d VERBATIM
        COMMAND ${LLVM_TOOLS_BINARY_DIR}/mlir-tblgen -gen-${generator_${part}}-${kind}
                -dialect=${dialect} -attrdefs-dialect=${dialect} -typedefs-dialect=${dialect}
                -op-include-regex=^${dialect} ${includes} -I${PROJECT_SOURCE_DIR}
                -I${PROJECT_BINARY_DIR}/generated --write-if-changed ${source} -o ${output} -d ${output}.d)
      list(APPEND outputs ${output})
    endforeach()
  endforeach()
  add_custom_target(${target} DEPENDS ${outputs})
endfunction()
