// Tells the files of a folder that kgen wrote from those that are the user's.
#pragma once

#include "compiler/emit/Emit.h"

namespace kgen {

/// Whether the text starts as one that `kgen build` writes, in this release or an earlier one.
bool isGeneratedText(llvm::StringRef text);

/// Whether a generated file of this name is machine code, which only a manifest can vouch for.
bool isBinaryFile(llvm::StringRef name);

/// Makes a file that is copied from the runtime start with kgen's version.
void stampCopy(OutputFile &file);

} // namespace kgen
