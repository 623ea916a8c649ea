kgen_tablegen(kgen_lane_generated IR/Lane.td lane Dialect Enums Ops)
kgen_compiler_library(kgen_lane
  SOURCES IR/Lane.cpp ../plan/Conversions/PlanToLane/Builder.cpp ../plan/Conversions/PlanToLane/BuilderIndices.cpp ../plan/Conversions/PlanToLane/BuilderScopes.cpp
          ../plan/Conversions/PlanToLane/CpuGemm.cpp ../plan/Conversions/PlanToLane/Elementwise.cpp ../plan/Conversions/PlanToLane/Entries.cpp
          ../plan/Conversions/PlanToLane/Evaluator.cpp ../plan/Conversions/PlanToLane/FmaGemm.cpp ../plan/Conversions/PlanToLane/Gemm.cpp ../plan/Conversions/PlanToLane/Index.cpp ../plan/Conversions/PlanToLane/Math.cpp
          ../plan/Conversions/PlanToLane/MatrixGemm.cpp ../plan/Conversions/PlanToLane/Memory.cpp ../plan/Conversions/PlanToLane/Reduce.cpp
          ../plan/Conversions/PlanToLane/Rounding.cpp ../plan/Conversions/PlanToLane/Stage.cpp ../plan/Conversions/PlanToLane/Team.cpp Transforms/Tidy.cpp
          ../plan/Conversions/PlanToLane/TileGemm.cpp ../plan/Conversions/PlanToLane/TopK.cpp Transforms/LoadEarly.cpp
  LINK kgen_plan DEPENDS kgen_lane_generated)
