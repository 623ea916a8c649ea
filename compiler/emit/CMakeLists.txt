# The runtime's sources are compiled into kgen as text, for `kgen build` to write out again.
set(runtime ${PROJECT_SOURCE_DIR}/runtime)
file(GLOB vendored CONFIGURE_DEPENDS ${runtime}/include/kgen/*)
foreach(folder bridge core cpu cuda level_zero)
  file(GLOB files CONFIGURE_DEPENDS ${runtime}/${folder}/*.h ${runtime}/${folder}/*.cpp)
  list(APPEND vendored ${files})
endforeach()
set(embedded ${PROJECT_BINARY_DIR}/generated/compiler/emit/EmbeddedRuntime.inc)
add_custom_command(OUTPUT ${embedded} DEPENDS ${vendored} Embed.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DFILES=${vendored}" -DOUTPUT=${embedded}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/Embed.cmake)

kgen_compiler_library(kgen_emit
  SOURCES CmakeFiles.cpp Descriptor.cpp Emit.cpp Header.cpp Manifest.cpp Names.cpp Ownership.cpp
          RuntimeFiles.cpp Tables.cpp ${embedded}
  LINK kgen_row kgen_runtime kgen_support)
include(Torch.cmake)
