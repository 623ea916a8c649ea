kgen_fuzzer(spec_fuzzer SOURCES SpecFuzzer.cpp LINK kgen_frontend kgen_interpreter)
set_source_files_properties(SpecFuzzer.cpp PROPERTIES
  COMPILE_DEFINITIONS KGEN_SPECS="${PROJECT_SOURCE_DIR}/specs")
kgen_fuzzer(safetensors_fuzzer SOURCES SafetensorsFuzzer.cpp LINK kgen_tensors)
