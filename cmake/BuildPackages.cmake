# pip cannot install what the compiler is built with. This names all that is missing at once.
set(KGEN_BUILD_ROOT /usr CACHE PATH "Where Debian's packages are")
set(needed
  clang-22=bin/clang++-22 lld=bin/ld.lld llvm-22-dev=lib/llvm-22/lib/libLLVMSupport.a
  libmlir-22-dev=lib/llvm-22/lib/libMLIRIR.a mlir-22-tools=lib/llvm-22/bin/mlir-tblgen
  libfmt-dev=include/fmt/format.h libcli11-dev=include/CLI/CLI.hpp
  spirv-tools=include/spirv-tools/libspirv.hpp libze-dev=include/level_zero/ze_ddi.h
  ocl-icd-opencl-dev=include/CL/cl.h libzstd-dev=include/zstd.h zlib1g-dev=include/zlib.h)
set(missing "")
foreach(entry ${needed})
  string(REGEX MATCH "(.*)=(.*)" _ ${entry})
  if(NOT EXISTS ${KGEN_BUILD_ROOT}/${CMAKE_MATCH_2})
    string(APPEND missing " ${CMAKE_MATCH_1}")
  endif()
endforeach()
if(missing)
  message(FATAL_ERROR "Building kgen needs more packages. On Debian or Ubuntu, run\n"
                      "  apt install${missing}\n"
                      "or install a wheel that `./dev wheel` has made, which needs none of them.")
endif()
set(CMAKE_C_COMPILER ${KGEN_BUILD_ROOT}/bin/clang-22)
set(CMAKE_CXX_COMPILER ${KGEN_BUILD_ROOT}/bin/clang++-22)
