add_subdirectory(support)
add_subdirectory(tensors)
add_subdirectory(frontend)
add_subdirectory(import)
add_subdirectory(emit)

kgen_compiler_library(kgen_compiler SOURCES ChildProcess.cpp Compile.cpp Describe.cpp Pipeline.cpp
                      LINK kgen_codegen kgen_lane_transforms kgen_plan_to_lane kgen_support)
