// What `kgen build --torch` adds to a folder.
#pragma once

#include "compiler/emit/Emit.h"

namespace kgen::emit {

/// The files that serve any kernel as an op. They do not depend on the libraries.
std::vector<OutputFile> torchRuntimeFiles();

/// NAME_torch.cpp, which registers the library's kernels, and NAME_torch.kgen.cmake, which adds it
/// to whatever links to kgen::NAME_torch. `cmakeName` is the NAME of the target kgen::NAME.
std::vector<OutputFile> torchFilesOf(const Library &library, const std::string &cmakeName);

} // namespace kgen::emit
