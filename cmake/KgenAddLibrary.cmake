# kgen_add_library(<name> SPEC <file>...
#                  [TARGETS <xpu|cpu|cuda|ref>...] [KERNELS <kernel>...] [DEFINES <NAME=VALUE>...]
#                  [INCLUDE_DIRECTORIES <dir>...] [PREFIX <prefix>] [TUNING <file>...]
#                  [OPTIONS <option of kgen build>...])
#
# Defines the static library <name>, whose users can include each spec's header. It is generated at
# build time, and again whenever a spec, one of its imports or kgen changes.
include_guard(GLOBAL)
cmake_policy(VERSION 3.21...3.25)

function(kgen_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "PREFIX"
                        "SPEC;TARGETS;KERNELS;DEFINES;INCLUDE_DIRECTORIES;TUNING;OPTIONS")
  if(ARG_UNPARSED_ARGUMENTS OR NOT ARG_SPEC)
    message(FATAL_ERROR "kgen_add_library(${name} ${ARG_UNPARSED_ARGUMENTS}): "
                        "the name must be followed by SPEC and a file")
  endif()
  if(NOT CMAKE_CXX_COMPILER_LOADED)
    message(FATAL_ERROR "kgen_add_library(${name}): the runtime is C++, so add CXX to project()")
  endif()
  if(NOT ARG_TARGETS)
    set(ARG_TARGETS xpu cpu cuda ref)
  endif()
  string(REPLACE "," ";" targets "${ARG_TARGETS}")

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}_kgen")
  set(arguments -o "${folder}" --depfile "${folder}.d" ${ARG_OPTIONS})
  if(ARG_PREFIX)
    list(APPEND arguments --name ${ARG_PREFIX})
    string(REGEX REPLACE "([^_])$" "\\1_" ARG_PREFIX ${ARG_PREFIX})
  endif()
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$" AND NOT "--cpu" IN_LIST ARG_OPTIONS)
    list(APPEND arguments --cpu aarch64)
  endif()
  set(flags -t -k -D -I --tuning)
  set(lists targets ARG_KERNELS ARG_DEFINES ARG_INCLUDE_DIRECTORIES ARG_TUNING)
  foreach(flag list IN ZIP_LISTS flags lists)
    foreach(value IN LISTS ${list})
      list(APPEND arguments ${flag} "${value}")
    endforeach()
  endforeach()

  set(headers "")
  set(archives "")
  set(sources "${folder}/kgen_runtime.cpp" "${folder}/kgen_bridge.cpp")
  foreach(spec IN LISTS ARG_SPEC)
    # As kgen names the files: other ASCII punctuation becomes '_'.
    cmake_path(GET spec STEM LAST_ONLY stem)
    string(REGEX REPLACE "[]!-*,/:-@[\\^`{-~]" "_" stem "${stem}")
    set(stem "${folder}/${ARG_PREFIX}${stem}")
    list(APPEND headers "${stem}.h")
    list(APPEND sources "${stem}.cpp")
    if("ref" IN_LIST targets)
      list(APPEND sources "${stem}.ref.cpp")
    endif()
    if("cpu" IN_LIST targets)
      list(APPEND archives "${stem}.a")
    endif()
  endforeach()

  # kgen would take the files of a spec that has left the list for a clash with its successor.
  if(NOT "${headers}" STREQUAL "${KGEN_HEADERS_OF_${name}}")
    file(REMOVE_RECURSE "${folder}")
    set(KGEN_HEADERS_OF_${name} "${headers}" CACHE INTERNAL "")
  endif()

  # kgen leaves unchanged files untouched, and Make would then run it again in every build.
  set(touch "")
  if(CMAKE_GENERATOR MATCHES "Make")
    set(touch COMMAND ${CMAKE_COMMAND} -E touch ${headers})
  endif()
  add_custom_command(OUTPUT ${headers} BYPRODUCTS ${sources} ${archives}
    COMMAND kgen::kgen build ${ARG_SPEC} ${arguments}
    ${touch}
    DEPENDS kgen::kgen ${ARG_SPEC}
    DEPFILE "${folder}.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Compiling the kernels of ${name}"
    VERBATIM)

  find_package(Threads REQUIRED)
  add_library(${name} STATIC ${headers} ${sources})
  target_include_directories(${name} PUBLIC "$<BUILD_INTERFACE:${folder}>")
  target_compile_definitions(${name} PRIVATE "KGEN_FOLDER=\"${folder}/\"")
  target_compile_features(${name} PRIVATE cxx_std_17)
  target_compile_options(${name} PRIVATE $<$<CONFIG:>:-O2>)
  target_link_libraries(${name} PRIVATE ${archives} Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endfunction()
