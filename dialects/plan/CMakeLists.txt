kgen_tablegen(kgen_plan_generated IR/Plan.td plan Dialect Enums Attrs Ops)
kgen_compiler_library(kgen_plan
  SOURCES IR/Plan.cpp Transforms/AssignHomes.cpp Transforms/BuildPlan.cpp Transforms/ChooseDivisions.cpp
          Transforms/FindContractions.cpp Transforms/FixArithmetic.cpp Transforms/Partition.cpp
          Transforms/Magnitudes.cpp Transforms/Schedule.cpp Transforms/Workload.cpp
  LINK kgen_row_transforms kgen_support DEPENDS kgen_plan_generated)
