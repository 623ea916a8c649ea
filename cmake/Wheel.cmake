# What the wheel holds besides an ordinary installation.

# The simulator is a driver, and a machine with no Intel GPU has no loader for it.
find_library(KGEN_LEVEL_ZERO_LOADER ze_loader REQUIRED)
file(REAL_PATH ${KGEN_LEVEL_ZERO_LOADER} loader)
install(PROGRAMS ${loader} DESTINATION lib/simulator RENAME libze_loader.so.1)

foreach(package llvm-22-dev libmlir-22-dev libfmt-dev libcli11-dev spirv-tools libze-dev libzstd-dev)
  file(REAL_PATH ${KGEN_BUILD_ROOT}/share/doc/${package}/copyright notice)
  install(FILES ${notice} DESTINATION ${SKBUILD_METADATA_DIR}/notices RENAME ${package}.txt)
endforeach()
# Those notices refer to this text, and do not repeat it.
install(FILES ${KGEN_BUILD_ROOT}/share/common-licenses/Apache-2.0 DESTINATION ${SKBUILD_METADATA_DIR}/notices)
