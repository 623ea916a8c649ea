// The sizes that a kernel takes from its call, and the checks that the call makes first.
#pragma once

#include "compiler/frontend/Size.h"
#include "dialects/row/IR/Row.h"

#include <set>

namespace kgen::frontend {

struct Check {
  Size condition;
  std::string message;
};

class CallSizes {
public:
  /// The checks keep it from `least` to `most`.
  row::SizeAttr attributeOf(mlir::MLIRContext *context, const Size &size, int64_t least = INT64_MIN,
                            int64_t most = INT64_MAX);

  void addCheck(const Size &condition, std::string message);
  llvm::ArrayRef<Check> checks() const { return allChecks; }

  /// Declares a scalar for each size that `kernel` still uses, and gives the steps that compute
  /// them and the checks.
  row::CaseAttr finish(row::KernelOp kernel, int64_t number, mlir::ArrayAttr parameters,
                       mlir::ArrayAttr declarations) const;

private:
  std::vector<Size> slots;
  std::map<std::string, int64_t> slotsByText;
  std::vector<Check> allChecks;
  std::set<std::string> checked;
};

} // namespace kgen::frontend
