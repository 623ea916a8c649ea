#include "compiler/emit/Torch.h"

#include "compiler/emit/Names.h"
#include "compiler/emit/Parts.h"

namespace kgen::emit {

std::vector<OutputFile> torchRuntimeFiles() {
  return {
#include "compiler/emit/EmbeddedTorch.inc"
  };
}

std::vector<OutputFile> torchFilesOf(const Library &library, const std::string &cmakeName) {
  std::string registrations;
  for (KernelCases cases : entryPointsOf(library))
    registrations += fmt::format("    kgen_torch_register(&{}_kernel),\n", cases.front().symbol);
  std::string stamp = commentLine(lastingStampOf(library));

  std::string source = fmt::format(R"(// Generated; do not edit.
// {0}
// Registers these kernels under torch.ops.kgen. Build it together with kgen_torch.cpp.
#if __has_include(<torch/library.h>) || defined(TORCH_EXTENSION_NAME)

#include "{1}.h"
#include "torch_ops/Register.h"

[[maybe_unused]] static const bool kgen_registered[] = {{
{2}}};

#endif
)",
                                   stamp, library.name, registrations);

  std::string cmake = fmt::format(R"(# Generated; do not edit.
# {0}
# These sources are compiled by the target that links to this one, with its settings for PyTorch.
add_library(kgen_torch_{1} INTERFACE)
add_library(kgen::{1}_torch ALIAS kgen_torch_{1})
target_sources(kgen_torch_{1} INTERFACE
  "${{CMAKE_CURRENT_LIST_DIR}}/{2}_torch.cpp" "${{CMAKE_CURRENT_LIST_DIR}}/kgen_torch.cpp")
target_link_libraries(kgen_torch_{1} INTERFACE kgen::{1} torch)
)",
                                  stamp, cmakeName, library.name);

  return {{library.name + "_torch.cpp", source}, {library.name + "_torch.kgen.cmake", cmake}};
}

} // namespace kgen::emit
