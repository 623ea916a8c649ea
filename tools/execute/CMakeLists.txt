kgen_compiler_library(kgen_execute
  SOURCES CudaMachine.cpp Device.cpp Executor.cpp HostCode.cpp HostMachine.cpp Placement.cpp
          Simulator.cpp XpuMachine.cpp
  LINK kgen_emit kgen_tensors)
# It measures what the CPU can do, whatever the build type.
set_source_files_properties(HostMachine.cpp PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=fast"
                            SKIP_PRECOMPILE_HEADERS ON)
