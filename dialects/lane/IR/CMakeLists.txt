kgen_tablegen(kgen_lane_generated Lane.td lane Dialect Enums Types Ops)
kgen_compiler_library(kgen_lane SOURCES Lane.cpp DEPENDS kgen_lane_generated)
