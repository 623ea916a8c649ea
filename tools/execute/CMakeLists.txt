kgen_compiler_library(kgen_execute
  SOURCES CudaPlatform.cpp Executor.cpp Family.cpp FencedArray.cpp HostCode.cpp HostPlatform.cpp
          Instance.cpp Simulator.cpp TargetDevice.cpp XpuPlatform.cpp
  LINK kgen_compiler kgen_emit kgen_frontend kgen_interpreter kgen_tensors)
# It measures what the CPU can do, whatever the build type.
set_source_files_properties(HostPlatform.cpp PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=fast"
                            SKIP_PRECOMPILE_HEADERS ON)
