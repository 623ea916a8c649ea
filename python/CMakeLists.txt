# The part of kgen.load that is not Python.
add_library(kgen_ops MODULE native/Arguments.cpp native/Call.cpp native/Exports.cpp native/Place.cpp
                            native/Signature.cpp native/Torch.cpp native/Weights.cpp)
target_include_directories(kgen_ops SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_compile_options(kgen_ops PRIVATE -O2)
target_compile_definitions(kgen_ops PRIVATE NDEBUG LLVM_DISABLE_ABI_BREAKING_CHECKS_ENFORCING)
# LLVMSupport is static, and gives only what its containers need.
target_link_libraries(kgen_ops PRIVATE kgen_runtime fmt::fmt-header-only ${LLVM_LIBRARY_DIR}/libLLVMSupport.a
                      ${LLVM_LIBRARY_DIR}/libLLVMDemangle.a)
target_link_options(kgen_ops PRIVATE LINKER:--gc-sections
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
set_target_properties(kgen_ops PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

if(SKBUILD)
  install(TARGETS kgen_ops LIBRARY DESTINATION lib)
  return()
endif()

# The package as the wheel lays it out, for PYTHONPATH=build/python.
set(package ${PROJECT_BINARY_DIR}/python/kgen)
file(REMOVE_RECURSE ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS kgen/*)
list(FILTER sources EXCLUDE REGEX __pycache__)
foreach(source ${sources} ${PROJECT_BINARY_DIR}/bin ${PROJECT_BINARY_DIR}/lib ${PROJECT_BINARY_DIR}/share)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()

if(TARGET kgen_sycl_runtime)
  # Users' machines compile it. This build only checks it.
  add_library(kgen_sycl_calls OBJECT EXCLUDE_FROM_ALL kgen/sycl_calls.cpp)
  target_link_libraries(kgen_sycl_calls PRIVATE kgen_runtime kgen_sycl_runtime)
endif()
