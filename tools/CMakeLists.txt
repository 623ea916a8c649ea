add_subdirectory(judge)
add_subdirectory(execute)
add_subdirectory(kgen)
# These are for working on kgen itself, and are not installed.
add_subdirectory(fuzz)
add_subdirectory(opt)
