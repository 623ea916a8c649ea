kgen_compiler_library(kgen_fuzz
  SOURCES AxisRules.cpp Draft.cpp ElementwiseRules.cpp Generator.cpp Ranges.cpp Shrinker.cpp
          WritingRules.cpp
  LINK kgen_frontend kgen_interpreter)

kgen_compiler_library(kgen_fuzz_main SOURCES Main.cpp Trial.cpp
  LINK kgen_compiler kgen_execute kgen_fuzz)
add_executable(kgen-fuzz ${PROJECT_BINARY_DIR}/generated/Precompiled.cpp)
target_link_libraries(kgen-fuzz PRIVATE kgen_fuzz_main)
if(TARGET kgen_sim)
  add_dependencies(kgen-fuzz kgen_sim)
endif()
