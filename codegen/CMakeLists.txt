find_package(SPIRV-Tools REQUIRED)

kgen_compiler_library(kgen_codegen
  SOURCES cpu/Cpu.cpp cpu/Extensions.cpp cpu/Lanes.cpp
          cpu/Vectorize.cpp
          cuda/Cuda.cpp llvm/GpuLowering.cpp llvm/Translate.cpp ref/Expression.cpp ref/Ref.cpp
          xpu/Shield.cpp xpu/Xpu.cpp
  LINK kgen_lane SPIRV-Tools-static)
