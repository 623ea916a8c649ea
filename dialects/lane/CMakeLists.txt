kgen_tablegen(kgen_lane_generated IR/Lane.td lane Dialect Enums Ops)
kgen_compiler_library(kgen_lane
  SOURCES IR/Lane.cpp Transforms/Builder.cpp Transforms/BuilderIndices.cpp Transforms/BuilderScopes.cpp
          Transforms/CpuGemm.cpp Transforms/Elementwise.cpp Transforms/Entries.cpp
          Transforms/Evaluator.cpp Transforms/FmaGemm.cpp Transforms/Gemm.cpp Transforms/Index.cpp Transforms/Math.cpp
          Transforms/MatrixGemm.cpp Transforms/Memory.cpp Transforms/Reduce.cpp
          Transforms/Rounding.cpp Transforms/Stage.cpp Transforms/Team.cpp Transforms/Tidy.cpp
          Transforms/TileGemm.cpp Transforms/TopK.cpp Transforms/LoadEarly.cpp
  LINK kgen_plan DEPENDS kgen_lane_generated)
