kgen_doctest(tensors_test SOURCES TablesTest.cpp TensorsTest.cpp LINK kgen_frontend kgen_runtime)
