kgen_doctest(runtime_core_test NO_MLIR SOURCES ArgumentsTest.cpp ChoiceTest.cpp LINK kgen_runtime
             LABELS runtime)
