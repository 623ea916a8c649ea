kgen_tablegen(kgen_plan_enums Enums.td plan Enums)
kgen_tablegen(kgen_plan_generated Plan.td plan Dialect Attrs Ops)
kgen_compiler_library(kgen_plan SOURCES Cluster.cpp Layout.cpp Packing.cpp Plan.cpp Verifiers.cpp
                      LINK kgen_row DEPENDS kgen_plan_enums kgen_plan_generated)
