# Installation and the CPack archive. The folders are fixed: kgen finds its data relative to itself.

# Debian's LLVM looks for its own dependencies in ../lib, so a bundled copy must be in a `lib`.
set(bundled lib/kgen/lib)
set_target_properties(kgen PROPERTIES
  INSTALL_RPATH "$ORIGIN/../${bundled}" INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS kgen EXPORT kgen RUNTIME_DEPENDENCY_SET kgen_libraries RUNTIME DESTINATION bin)
install(RUNTIME_DEPENDENCY_SET kgen_libraries
  DESTINATION ${bundled} COMPONENT dependencies EXCLUDE_FROM_ALL
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")

install(DIRECTORY specs DESTINATION share/kgen)
install(DIRECTORY docs/ DESTINATION share/doc/kgen)

include(CMakePackageConfigHelpers)
# A cross build for any processor can use the host's kgen.
write_basic_package_version_file(kgenConfigVersion.cmake
  COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(EXPORT kgen NAMESPACE kgen:: FILE kgenTargets.cmake DESTINATION lib/cmake/kgen)
install(FILES cmake/kgenConfig.cmake cmake/KgenAddLibrary.cmake
              ${PROJECT_BINARY_DIR}/kgenConfigVersion.cmake DESTINATION lib/cmake/kgen)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME kgen-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_STRIP_FILES ON)
include(CPack)
