# Where TableGen finds RowCases.td.
list(APPEND MLIR_INCLUDE_DIRS ${PROJECT_BINARY_DIR}/generated)

add_subdirectory(row/IR)
add_subdirectory(row/Transforms)
add_subdirectory(plan)
add_subdirectory(lane)
