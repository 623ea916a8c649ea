kgen_compiler_library(kgen_interpreter
  SOURCES Array.cpp InputUses.cpp Inputs.cpp Interpreter.cpp Judge.cpp Machine.cpp Operations.cpp
          Perturbation.cpp Picks.cpp Tolerance.cpp
  LINK kgen_tensors)
