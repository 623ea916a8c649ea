kgen_compiler_library(kgen_tensors
  SOURCES Binding.cpp ElementType.cpp Elementwise.cpp HostTensor.cpp Safetensors.cpp
  LINK kgen_row kgen_support)
