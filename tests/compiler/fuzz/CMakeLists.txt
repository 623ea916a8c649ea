kgen_doctest(fuzz_generator_test SOURCES GeneratorTest.cpp LINK kgen_fuzz)
