kgen_pytest(packaging FILES test_packaging.py LABELS packaging long slow
            ENVIRONMENT CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER})
kgen_pytest(vendored_cmake FILES test_vendored.py test_code_files.py LABELS packaging long
            ENVIRONMENT CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER})
