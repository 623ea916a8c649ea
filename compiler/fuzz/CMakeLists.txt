kgen_compiler_library(kgen_fuzz
  SOURCES AxisRules.cpp Draft.cpp ElementwiseRules.cpp Generator.cpp Shrinker.cpp
  LINK kgen_frontend kgen_interpreter)
