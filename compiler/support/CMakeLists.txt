kgen_compiler_library(kgen_support SOURCES Error.cpp Exit.cpp Files.cpp Subprocess.cpp Workbench.cpp)

# The build tree has the layout of an installation, so that the binary finds its data one way.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/kgen)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/specs ${PROJECT_BINARY_DIR}/share/kgen/specs SYMBOLIC)
