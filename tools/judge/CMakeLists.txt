kgen_compiler_library(kgen_interpreter
  SOURCES AcrossTokens.cpp Array.cpp InputUses.cpp Inputs.cpp Interpreter.cpp Judge.cpp Operations.cpp
          Perturbation.cpp Picks.cpp TableJudge.cpp TokenInterpreter.cpp Tolerance.cpp
  LINK kgen_tensors)
