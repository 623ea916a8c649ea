find_package(CLI11 REQUIRED)

kgen_compiler_library(kgen_commands
  SOURCES Bench.cpp Build.cpp Clock.cpp CommandLine.cpp DeviceReport.cpp Devices.cpp Explain.cpp Folder.cpp GoldenCheck.cpp
          GoldenFile.cpp GoldenRecord.cpp Import.cpp Options.cpp PassWatch.cpp Report.cpp Run.cpp
          Runner.cpp Session.cpp Streams.cpp Supervisor.cpp Test.cpp Timing.cpp Tokens.cpp Tune.cpp Tuning.cpp VendorTools.cpp
  LINK CLI11::CLI11 kgen_compiler kgen_emit kgen_execute kgen_frontend kgen_import kgen_interpreter kgen_row
       kgen_support)

if(KGEN_OCLOC)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/kgen)
  file(CREATE_LINK ${KGEN_OCLOC} ${PROJECT_BINARY_DIR}/libexec/kgen/ocloc SYMBOLIC)
endif()

add_executable(kgen Main.cpp)
add_executable(kgen::kgen ALIAS kgen)
target_link_libraries(kgen PRIVATE kgen_commands)
# `--simulate` loads it.
if(TARGET kgen_sim)
  add_dependencies(kgen kgen_sim)
endif()
