# Finds the optional tools that ./dev installs. A test whose tool is missing is skipped.

set(KGEN_TOOLS_DIR ${PROJECT_SOURCE_DIR}/.tools CACHE PATH "Where ./dev installs optional tools")

find_program(KGEN_OCLOC ocloc PATHS ${KGEN_TOOLS_DIR} NO_DEFAULT_PATH)
# Put this folder on LD_LIBRARY_PATH: the loader needs the C++ library beside it.
find_path(KGEN_NEW_LOADER_DIR libze_loader.so.1 PATHS ${KGEN_TOOLS_DIR}/ze/lib NO_DEFAULT_PATH)
find_path(KGEN_SYCL_ROOT include/sycl/sycl.hpp HINTS ${KGEN_TOOLS_DIR}/venv ENV CMPLR_ROOT)

if(KGEN_SYCL_ROOT)
  add_library(kgen_sycl_runtime INTERFACE IMPORTED)
  target_include_directories(kgen_sycl_runtime INTERFACE ${KGEN_SYCL_ROOT}/include)
  target_compile_definitions(kgen_sycl_runtime INTERFACE SYCL_DISABLE_FSYCL_SYCLHPP_WARNING)
  target_link_libraries(kgen_sycl_runtime INTERFACE ${KGEN_SYCL_ROOT}/lib/libsycl.so)
  # The second variable hides the system's other OpenCL drivers.
  set(KGEN_SYCL_CPU_ENVIRONMENT ONEAPI_DEVICE_SELECTOR=opencl:cpu OCL_ICD_VENDORS=/dev/null
      LD_LIBRARY_PATH=${KGEN_SYCL_ROOT}/lib OCL_ICD_FILENAMES=${KGEN_SYCL_ROOT}/lib/libintelocl.so)
endif()

# kgen_skipped_test(NAME REASON [LABEL...]) stands for a test that cannot be built here.
function(kgen_skipped_test name reason)
  add_test(NAME ${name} COMMAND sh -c "echo \"skipped: $0\"; exit 77" "${reason}")
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS "${ARGN}")
endfunction()
