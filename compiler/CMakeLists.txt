add_subdirectory(execute)
add_subdirectory(import)
add_subdirectory(tensors)
add_subdirectory(interpreter)
add_subdirectory(frontend)
add_subdirectory(commands)

add_executable(kgen Main.cpp)
add_executable(kgen::kgen ALIAS kgen)
target_link_libraries(kgen PRIVATE kgen_commands)
# `--simulate` loads it.
if(TARGET kgen_sim)
  add_dependencies(kgen kgen_sim)
endif()
