# Sets `result` to the names in a C++ table's rows, which read MACRO(Name, ...), as TableGen strings.
function(kgen_row_names result table macro)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table})
  file(READ ${table} text)
  string(REGEX MATCHALL "\n *${macro}\\([A-Za-z0-9]+" names "${text}")
  list(TRANSFORM names REPLACE "^.*\\((.*)$" "\"\\1\"")
  list(JOIN names ", " names)
  set(${result} "${names}" PARENT_SCOPE)
endfunction()

kgen_row_names(functions ${CMAKE_CURRENT_SOURCE_DIR}/Functions.def KGEN_FN)
kgen_row_names(types ${PROJECT_SOURCE_DIR}/runtime/core/ElementTypes.h ROW)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/dialects/row/IR/RowCases.td
     CONTENT "defvar Row_FnCases = [${functions}];\ndefvar Row_StorageCases = [${types}];\n")

kgen_tablegen(kgen_row_generated Row.td row Dialect Enums Attrs Ops)
kgen_compiler_library(kgen_row SOURCES Functions.cpp Row.cpp TokenDependence.cpp Verifiers.cpp
                      DEPENDS kgen_row_generated)
