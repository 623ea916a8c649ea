add_subdirectory(row/IR)
add_subdirectory(row/Transforms)
add_subdirectory(plan)
add_subdirectory(lane)
