add_subdirectory(emit)
