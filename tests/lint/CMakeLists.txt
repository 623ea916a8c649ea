# Sources that only tests and benchmarks compile, each in its own way. These targets are never
# built: they give clang-tidy the flags.

add_library(lint_only OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tools/bench/cpu_native.cpp
            ../fuzz/SanitizerOptions.cpp ../runtime/cuda/DriverAbi.cpp)
target_include_directories(lint_only PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(lint_only PRIVATE kgen_runtime)
target_compile_options(lint_only PRIVATE -mavx2 -mfma)

target_include_directories(lint_only SYSTEM PRIVATE /usr/local/cuda/include)

kgen_add_library(lint_router SPEC ${PROJECT_SOURCE_DIR}/examples/cmake/router.kgen TARGETS ref)
add_library(lint_c OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/cmake/main.c
            ../compiler/emit/gate.c)
target_link_libraries(lint_c PRIVATE lint_router demo_kernels)
target_compile_definitions(lint_c PRIVATE GATE=inkling_gate HEADER="inkling_gate.h" ENTRY=main)

file(GLOB torch ${KGEN_TOOLS_DIR}/venv/lib/python*/site-packages/torch/include)
if(torch)
  target_sources(lint_only PRIVATE ${PROJECT_SOURCE_DIR}/runtime/torch/kgen_torch.cpp
                 ../pytorch/FakeXpu.cpp)
  target_include_directories(lint_only SYSTEM PRIVATE ${torch})
  # The ops' headers name the runtime's as they lie in a vendored folder: ../kgen/kernel.h.
  target_include_directories(lint_only PRIVATE ${PROJECT_SOURCE_DIR}/runtime/include/kgen)
  if(TARGET kgen_sycl_runtime)
    target_include_directories(lint_only SYSTEM PRIVATE ${KGEN_SYCL_ROOT}/include)
  endif()
endif()
