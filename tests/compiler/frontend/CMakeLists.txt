kgen_doctest(frontend_test SOURCES ErrorsTest.cpp LimitsTest.cpp LoadingTest.cpp SuggestionsTest.cpp
             LINK kgen_frontend)
set_source_files_properties(ErrorsTest.cpp PROPERTIES
  COMPILE_DEFINITIONS KGEN_ROOT="${PROJECT_SOURCE_DIR}")
