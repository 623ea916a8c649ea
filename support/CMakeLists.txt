kgen_compiler_library(kgen_support SOURCES Error.cpp)
