add_library(kgen_bridge STATIC Bridge.cpp)
set_target_properties(kgen_bridge PROPERTIES CXX_STANDARD 17 POSITION_INDEPENDENT_CODE ON)
target_compile_options(kgen_bridge PRIVATE -O2)
target_link_libraries(kgen_bridge PUBLIC kgen_runtime)
