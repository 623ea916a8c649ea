kgen_compiler_library(kgen_frontend
  SOURCES AcrossBuiltins.cpp AxisBuiltins.cpp Builtins.cpp CallSizes.cpp Cases.cpp Cleanup.cpp
          Diagnostic.cpp ElementwiseBuiltins.cpp Emitter.cpp ExpressionParser.cpp Frontend.cpp
          Habits.cpp KernelBuilder.cpp Lexer.cpp Operators.cpp Padded.cpp Parameters.cpp Parser.cpp
          Program.cpp Showing.cpp Size.cpp Statements.cpp Subscripts.cpp SymbolicEvaluator.cpp
          Typos.cpp Updates.cpp
  LINK kgen_row kgen_tensors)
