kgen_tablegen(kgen_row_passes Passes.td row Passes)
kgen_compiler_library(kgen_row_transforms
  SOURCES Canonicalize.cpp CountRivals.cpp ExpandCompounds.cpp ExpandMatmuls.cpp Graph.cpp
          IntegerRanges.cpp Ordering.cpp SeparateStores.cpp
  LINK kgen_row DEPENDS kgen_row_passes)
