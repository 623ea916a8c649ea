kgen_compiler_library(kgen_import
  SOURCES Catalog.cpp Config.cpp Fields.cpp Identify.cpp Import.cpp KeyAudit.cpp Mapping.cpp
          PythonJson.cpp Settings.cpp SpecTemplate.cpp Stamp.cpp Vocabulary.cpp
  LINK kgen_support)
