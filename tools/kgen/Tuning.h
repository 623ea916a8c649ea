// The file that `kgen tune` writes and `--tuning` reads. docs/commands.md describes its format.
#pragma once

#include "compiler/Compile.h"

namespace kgen {

struct TunedKernel {
  row::KernelOp kernel;
  std::vector<ScheduleChoice> schedules;
};

std::string tuningFileText(Target target, llvm::StringRef device,
                           llvm::ArrayRef<TunedKernel> kernels);

/// Sets the schedules that the file has for `kernel`, one of the command's `kernels`, if `options`
/// has the file's target. Throws an InputError if the file is malformed, is for none of `kernels`,
/// or was made for another version of `kernel`.
void applyTuning(const std::string &path, llvm::ArrayRef<row::KernelOp> kernels,
                 row::KernelOp kernel, CompileOptions &options);

/// The target that the file was made for.
Target tunedTarget(const std::string &path);

} // namespace kgen
