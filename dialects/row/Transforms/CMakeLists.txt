kgen_compiler_library(kgen_row_transforms SOURCES Graph.cpp IntegerRanges.cpp Normalize.cpp
                      LINK kgen_row)
