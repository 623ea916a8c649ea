# Adds `--torch` to kgen_emit, with runtime/torch as text.
set(torch_root ${PROJECT_SOURCE_DIR}/runtime/torch)
file(GLOB_RECURSE torch_files CONFIGURE_DEPENDS ${torch_root}/*.h ${torch_root}/*.cpp ${torch_root}/*.py)
set(torch_text ${PROJECT_BINARY_DIR}/generated/compiler/emit/EmbeddedTorch.inc)
add_custom_command(OUTPUT ${torch_text} DEPENDS ${torch_files} Embed.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} -DROOT=${torch_root} "-DFILES=${torch_files}" -DOUTPUT=${torch_text}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/Embed.cmake)
target_sources(kgen_emit PRIVATE Torch.cpp ${torch_text})
