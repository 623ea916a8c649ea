kgen_pytest(import_configs FILES test_configs.py test_mappings.py test_routing_keys.py
            LABELS import)
set_tests_properties(import_configs PROPERTIES COST 100)
kgen_pytest(import_transformers FILES test_library.py test_transformers.py LABELS import torch)
kgen_pytest(import_golden FILES test_golden.py test_formulas.py LABELS import torch)

# Built on request only. docs/models.md says how to run it.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_executable(kgen_fuzz_config EXCLUDE_FROM_ALL FuzzConfig.cpp)
  get_target_property(sources kgen_import SOURCES)
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/compiler/import/)
  target_sources(kgen_fuzz_config PRIVATE ${sources})
  set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  target_compile_options(kgen_fuzz_config PRIVATE ${sanitizers} -gline-tables-only)
  target_compile_definitions(kgen_fuzz_config PRIVATE KGEN_SPECS="${PROJECT_SOURCE_DIR}/specs")
  target_link_options(kgen_fuzz_config PRIVATE ${sanitizers})
  target_link_libraries(kgen_fuzz_config PRIVATE kgen_support)
endif()
