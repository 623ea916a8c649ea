kgen_compiler_library(kgen_opt_main SOURCES KgenOpt.cpp LINK kgen_frontend kgen_compiler)
add_executable(kgen-opt ${PROJECT_BINARY_DIR}/generated/Precompiled.cpp)
target_link_libraries(kgen-opt PRIVATE kgen_opt_main)
