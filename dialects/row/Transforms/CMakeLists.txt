kgen_tablegen(kgen_row_passes Passes.td row Passes)
kgen_compiler_library(kgen_row_transforms
  SOURCES Canonicalize.cpp CountRivals.cpp ExpandAcrossTokens.cpp ExpandCompounds.cpp
          ExpandMatmuls.cpp ExpandSelections.cpp Graph.cpp IntegerRanges.cpp Ordering.cpp
          LongRow.cpp PackNibbles.cpp Padding.cpp RadixSelect.cpp SeparateStores.cpp SplitLongRows.cpp
  LINK kgen_row DEPENDS kgen_row_passes)
