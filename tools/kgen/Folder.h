// A vendored folder on disk, which may hold other builds' files and the user's own.
#pragma once

#include "compiler/emit/Emit.h"

#include <filesystem>

namespace kgen {

/// Throws InputError if writing `files` would replace a file of the user's, or clash with a library
/// that stays in the folder. Returns what earlier builds of `libraries` made, and this one does
/// not.
std::vector<std::filesystem::path> surveyFolder(const std::filesystem::path &folder,
                                                llvm::ArrayRef<Library> libraries,
                                                llvm::ArrayRef<OutputFile> files);

} // namespace kgen
