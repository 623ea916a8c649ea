kgen_doctest(runtime_cpu_test NO_MLIR SOURCES DispatchTest.cpp LINK kgen_runtime LABELS runtime)
kgen_doctest(runtime_fork_test NO_MLIR SOURCES ForkTest.cpp LINK kgen_runtime LABELS runtime)
