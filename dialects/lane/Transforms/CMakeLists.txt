kgen_tablegen(kgen_lane_passes Passes.td lane Passes)
kgen_compiler_library(kgen_lane_transforms
  SOURCES DropFallbacks.cpp ExpandMath.cpp HoistLoads.cpp MergeEntries.cpp RaiseRegisters.cpp
          Simplify.cpp TrimLoads.cpp
  LINK kgen_lane kgen_plan DEPENDS kgen_lane_passes)
