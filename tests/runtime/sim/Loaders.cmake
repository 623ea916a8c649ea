include_guard(GLOBAL)

# kgen_simulator_test(NAME COMMAND word... [SIMULATOR target] [LABELS label...] [ENVIRONMENT A=B...])
# registers NAME under the system's Level Zero loader and under the newer one, each with every
# check that it offers.
function(kgen_simulator_test name)
  cmake_parse_arguments(ARG "" "SIMULATOR" "COMMAND;LABELS;ENVIRONMENT" ${ARGN})
  if(NOT ARG_SIMULATOR)
    set(ARG_SIMULATOR kgen_sim)
  endif()
  # Debian 12's loader rejects the in-order flag if it validates parameters.
  set(system_environment "")
  set(new_environment LD_LIBRARY_PATH=${KGEN_NEW_LOADER_DIR} ZE_ENABLE_PARAMETER_VALIDATION=1
                      ZEL_ENABLE_BASIC_LEAK_CHECKER=1)
  foreach(loader system new)
    if(loader STREQUAL "new" AND NOT KGEN_NEW_LOADER_DIR)
      kgen_skipped_test(${name}_new_loader "the newer Level Zero loader is not installed" ${ARG_LABELS})
      continue()
    endif()
    set(environment ZE_ENABLE_ALT_DRIVERS=$<TARGET_FILE:${ARG_SIMULATOR}> ZE_ENABLE_VALIDATION_LAYER=1
                    ${${loader}_environment} ${ARG_ENVIRONMENT})
    add_test(NAME ${name}_${loader}_loader COMMAND ${ARG_COMMAND})
    set_tests_properties(${name}_${loader}_loader PROPERTIES ENVIRONMENT "${environment}"
      SKIP_RETURN_CODE 77 FAIL_REGULAR_EXPRESSION "LEAK" LABELS "${ARG_LABELS}" TIMEOUT 900)
  endforeach()
endfunction()

# kgen_sycl_test(NAME DEVICE COMMAND word... [LABELS label...] [ENVIRONMENT A=B...]) registers NAME
# on SYCL's CPU device (DEVICE is cpu) or on its Level Zero back end and the simulator (simulator).
function(kgen_sycl_test name device)
  cmake_parse_arguments(ARG "" "" "COMMAND;LABELS;ENVIRONMENT" ${ARGN})
  if(device STREQUAL "cpu")
    set(environment ${KGEN_SYCL_CPU_ENVIRONMENT})
  elseif(TARGET kgen_sim AND KGEN_NEW_LOADER_DIR)
    set(environment ONEAPI_DEVICE_SELECTOR=level_zero:gpu LD_LIBRARY_PATH=${KGEN_NEW_LOADER_DIR}
                    ZE_ENABLE_ALT_DRIVERS=$<TARGET_FILE:kgen_sim>)
  else()
    kgen_skipped_test(${name} "SYCL needs the simulator and the newer Level Zero loader" ${ARG_LABELS})
    return()
  endif()
  add_test(NAME ${name} COMMAND ${ARG_COMMAND})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment};${ARG_ENVIRONMENT}"
                       SKIP_RETURN_CODE 77 LABELS "${ARG_LABELS}" TIMEOUT 900)
endfunction()
