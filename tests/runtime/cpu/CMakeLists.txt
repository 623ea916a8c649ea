kgen_doctest(runtime_cpu_test NO_MLIR SOURCES DispatchTest.cpp LINK kgen_runtime LABELS runtime)
