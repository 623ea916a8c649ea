add_library(kgen_mock_cuda SHARED MockCuda.cpp)
target_include_directories(kgen_mock_cuda PUBLIC ${PROJECT_SOURCE_DIR})
set_target_properties(kgen_mock_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
# An RPATH, unlike a RUNPATH, comes before a real driver on LD_LIBRARY_PATH.
target_link_options(kgen_mock_cuda INTERFACE LINKER:--disable-new-dtags)

kgen_doctest(runtime_cuda_test NO_MLIR SOURCES CudaDeviceTest.cpp LINK kgen_runtime kgen_mock_cuda
             LABELS runtime)

file(GLOB wheel_headers ${KGEN_TOOLS_DIR}/venv/lib/python*/site-packages/nvidia/cuda_runtime/include)
find_path(KGEN_CUDA_INCLUDE_DIR cuda.h PATHS /usr/local/cuda/include ${wheel_headers})
if(KGEN_CUDA_INCLUDE_DIR)
  add_test(NAME runtime_cuda_abi COMMAND ${CMAKE_CXX_COMPILER} -std=c++17 -fsyntax-only
           -I${PROJECT_SOURCE_DIR} -isystem ${KGEN_CUDA_INCLUDE_DIR}
           ${CMAKE_CURRENT_SOURCE_DIR}/DriverAbi.cpp)
else()
  kgen_skipped_test(runtime_cuda_abi "there is no cuda.h to compare with" runtime)
endif()
