kgen_doctest(interpreter_test SOURCES InterpreterTest.cpp JudgeTest.cpp
             LINK kgen_frontend kgen_interpreter)
