if(NOT KGEN_LEVEL_ZERO_INCLUDE_DIR)
  kgen_skipped_test(runtime_level_zero_test "there are no Level Zero headers" runtime)
  return()
endif()

add_library(kgen_mock_level_zero SHARED MockLevelZero.cpp MockUnused.cpp)
target_include_directories(kgen_mock_level_zero PUBLIC ${PROJECT_SOURCE_DIR})
set_target_properties(kgen_mock_level_zero PROPERTIES OUTPUT_NAME ze_loader SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
# An RPATH, unlike a RUNPATH, comes before a real loader on LD_LIBRARY_PATH.
target_link_options(kgen_mock_level_zero INTERFACE LINKER:--disable-new-dtags)

kgen_doctest(runtime_level_zero_test NO_MLIR SOURCES XpuDeviceTest.cpp
             LINK kgen_runtime kgen_mock_level_zero LABELS runtime)

add_library(kgen_level_zero_abi OBJECT DriverAbi.cpp)
target_link_libraries(kgen_level_zero_abi PRIVATE kgen_runtime)
if(EXISTS ${KGEN_TOOLS_DIR}/include/level_zero)
  add_library(kgen_level_zero_newer_abi OBJECT DriverAbi.cpp)
  target_link_libraries(kgen_level_zero_newer_abi PRIVATE kgen_runtime)
  target_include_directories(kgen_level_zero_newer_abi SYSTEM PRIVATE ${KGEN_TOOLS_DIR}/include)
endif()
