kgen_tablegen(kgen_plan_to_lane_passes Passes.td plan Passes)
kgen_compiler_library(kgen_plan_to_lane
  SOURCES AmxGemm.cpp Arguments.cpp BufferedGemm.cpp Builder.cpp BuilderIndices.cpp
          BuilderScopes.cpp CyclicLoop.cpp Elementwise.cpp Evaluator.cpp Exchange.cpp FmaGemm.cpp
          Gemm.cpp Index.cpp Launch.cpp Math.cpp Memory.cpp MmaGemm.cpp PackedWeights.cpp
          PlanToLane.cpp Reduce.cpp Rounding.cpp Stage.cpp
          BuilderSizes.cpp Clusters.cpp LiveLoop.cpp MmaChunks.cpp RowRing.cpp Scan.cpp Tables.cpp Tally.cpp
    TiledGemm.cpp
          TopK/Marks.cpp TopK/Merge.cpp TopK/Network.cpp TopK/Rank.cpp TopK/Row.cpp TopK/Search.cpp
          TopK/Sort.cpp TopK/TopK.cpp TopK/Trace.cpp
  LINK kgen_lane kgen_plan kgen_row_transforms DEPENDS kgen_plan_to_lane_passes)
