add_subdirectory(row/IR)
