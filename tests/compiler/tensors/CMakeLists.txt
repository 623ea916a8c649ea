kgen_doctest(tensors_test SOURCES TensorsTest.cpp LINK kgen_frontend)
