kgen_compiler_library(kgen_import
  SOURCES Catalog.cpp Identify.cpp Import.cpp Mapping.cpp PythonJson.cpp Settings.cpp
          SpecTemplate.cpp Stamp.cpp
  LINK kgen_support)
