kgen_tablegen(kgen_row_generated Row.td row Dialect Enums Attrs Ops)
kgen_compiler_library(kgen_row SOURCES Row.cpp TokenDependence.cpp Verifiers.cpp LINK kgen_support DEPENDS kgen_row_generated)
