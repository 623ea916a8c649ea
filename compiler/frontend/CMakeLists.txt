kgen_compiler_library(kgen_frontend
  SOURCES AxisBuiltins.cpp Builtins.cpp Cleanup.cpp Diagnostic.cpp ElementwiseBuiltins.cpp Emitter.cpp
          ExpressionParser.cpp Frontend.cpp Habits.cpp KernelBuilder.cpp Lexer.cpp Operators.cpp
          Parser.cpp Program.cpp Statements.cpp SymbolicEvaluator.cpp Typos.cpp
  LINK kgen_row kgen_tensors)
