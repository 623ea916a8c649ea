# find_package(kgen) defines the program kgen::kgen, the function kgen_add_library, and
# kgen_SPECS_DIR, the folder of the specs that ship with kgen.
include("${CMAKE_CURRENT_LIST_DIR}/kgenTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/KgenAddLibrary.cmake")
get_filename_component(kgen_SPECS_DIR "${CMAKE_CURRENT_LIST_DIR}/../../../share/kgen/specs" ABSOLUTE)
