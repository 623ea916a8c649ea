# libFuzzer targets for kgen's parsers. Use a build folder of their own: the option instruments
# everything with ASan and UBSan.
option(KGEN_LIBFUZZER "Build the libFuzzer targets (needs clang)" OFF)
if(KGEN_LIBFUZZER)
  add_compile_options(-gline-tables-only -fsanitize=fuzzer-no-link,address,undefined
                      -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

# kgen_fuzzer(NAME SOURCES file... LINK library...) builds NAME if KGEN_LIBFUZZER is on. Otherwise
# it only compiles the sources, so that they cannot rot.
function(kgen_fuzzer name)
  kgen_compiler_library(${name}_entry ${ARGN})
  if(KGEN_LIBFUZZER)
    add_executable(${name} ${PROJECT_SOURCE_DIR}/tests/fuzz/SanitizerOptions.cpp)
    target_link_libraries(${name} PRIVATE ${name}_entry)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  endif()
endfunction()
