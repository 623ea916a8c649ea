kgen_doctest(files_test SOURCES FilesTest.cpp LINK kgen_support)
