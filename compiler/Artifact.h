// What compiling a kernel yields, as plain data. The header, the manifest and the commands that
// run kernels in process are all made from this one structure.
//
// Every entry of a plan takes the same arguments, in this order:
//   tokens (i64);
//   for each declared tensor: its value if it is a scalar (f32 for any float type, already rounded
//     to that type; i64 for the others), else its pointer; an i64 height if it is a table; an i64
//     stride in elements for T, or for every axis if it is strided; an i64 0 or 1 if it is
//     optional;
//   each size that the call has computed from the ranges (i64);
//   the workspace pointer, aligned to 16 bytes.
// A weight's pointer is that of its packed form, aligned to 16 bytes. A pack entry takes the dense
// source and the packed destination. Grids have one axis. A null workspace is fine if none is used.
//
// On `cpu` and `ref`, an entry is `void entry(const uint64_t *slots, int64_t first, int64_t end)`.
// Each argument fills the low bytes of one slot. It runs groups first to end - 1, which are
// independent, and uses under 256 KiB of stack. It expects the default floating-point mode.
#pragma once

#include "codegen/Target.h"
#include "dialects/row/IR/Row.h"

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

namespace kgen {

inline constexpr int64_t anyTokenCount = std::numeric_limits<int64_t>::max();

struct TensorInfo {
  std::string name;
  std::string doc;
  row::Role role;
  row::Storage storage;
  row::Extent extent;
  /// Without the token axis or a table's height. It has the most that each axis can be, and counts
  /// bytes where two values share one.
  std::vector<int64_t> shape;
  std::vector<kgen_length> lengths = {}; ///< Empty if they are fixed.
  bool isStrided = false;
  bool isOptional = false;
  std::string spelling = {}; ///< In a family: as the spec declares it.

  runtime::TensorForm form() const {
    return {static_cast<kgen_extent>(extent), static_cast<int32_t>(shape.size()), isStrided,
            isOptional};
  }
};

/// One with a list or a range. See kgen_parameter.
struct ParameterInfo {
  std::string name;
  std::string built;
  kgen_parameter_kind kind;
  int64_t least, most;
  int32_t tensor, axis, order;
};

/// What makes a kernel one case of a family. See kgen_family.
struct CaseInfo {
  int64_t number = 0;
  std::vector<ParameterInfo> parameters;
  std::vector<kgen_step> steps;
  std::vector<std::pair<int32_t, std::string>> checks;
  std::vector<int32_t> sizes;
  std::vector<std::string> dependOnBatch; ///< The outputs that are outside batch invariance.
};

/// A run of a launch's groups: ceil(tokens / tokensPerTile) * groupsPerTile of them. With 0 tokens
/// for a tile, there is one tile.
struct GridPart {
  int64_t tokensPerTile = 1;
  int64_t groupsPerTile = 1;
};

struct Launch {
  std::string entry;
  std::string summary;        ///< What it does, for `kgen explain`.
  int64_t groupSize = 1;      ///< Threads in a GPU group.
  std::vector<GridPart> grid; ///< The group count is the sum over these.
  int64_t localBytes = 0;     ///< Statically allocated; nothing to pass.
  /// A rough time on one core. `cpu` uses it to decide whether threads would pay.
  int64_t nanosecondsPerToken = 0;
  /// CUDA only: the entry itself waits for the launch before it, so it may start early
  /// (programmatic stream serialisation).
  bool overlapsPrevious = false;
};

/// Launches that run in order. Any plan is right for any token count, and all give the same bits.
/// A call takes the first plan with tokens <= maxTokens whose alignments hold. The last one serves
/// every call.
struct Plan {
  std::string schedule; ///< Plans that differ only in alignment share this.
  int64_t maxTokens = anyTokenCount;
  /// For each declared tensor, the bytes to which its pointer and token stride must be aligned. A
  /// strided tensor has 0 unless its last stride must be 1.
  std::vector<int64_t> alignments;
  std::vector<Launch> launches;
  /// The workspace holds roundUp(tokens, workspaceTokenMultiple) * workspaceBytesPerToken bytes.
  int64_t workspaceBytesPerToken = 0;
  int64_t workspaceTokenMultiple = 1;
  /// Bytes read and written: bytesPerToken * tokens + bytesPerTile * ceil(tokens / weightTile).
  int64_t bytesPerToken = 0;
  int64_t bytesPerTile = 0;
  int64_t weightTile = 1;
};

struct Packing {
  size_t tensor = 0; ///< Index among the declared tensors.
  std::string entry;
  int64_t groups = 1;
  int64_t groupSize = 1;
  int64_t bytes = 0;
  uint64_t layout = 0; ///< Never 0. Equal only where the packed bytes are interchangeable.
};

/// One build of a kernel for one kind of device. A target lists its variants best first:
///   xpu:  "dpas" (only with a contraction) or "bf16" (only if it rounds to that), "portable".
///         All read the same packed weights. "portable" emulates the matrix tile.
///   cuda: "sm90a" (only with a plan for clusters), "sm90", whose launches overlap, "sm80".
///         All read the same packed weights.
///   cpu:  "amx" and "avx512bf16" (only with a contraction), "avx512" (x86-64-v4), "avx2"
///   (x86-64-v3), "baseline";
///         or "neon".
///   ref:  "ref".
struct Variant {
  Target target;
  std::string name;
  int32_t requirement = 0; ///< As in kgen_variant.
  /// SPIR-V, PTX, an ELF object, or C++17 source. Objects and sources define their entries with C
  /// linkage and hidden visibility, so a source can be appended to another.
  std::string code;
  std::vector<Plan> plans;
  std::vector<Packing> packings; ///< One for each `weight`.
};

/// Advice on speed.
struct Remark {
  mlir::Location location;
  std::string text;
};

struct CompiledKernel {
  std::string name;   ///< As in the spec.
  std::string symbol; ///< With the prefix. Every entry's name starts with it.
  /// Tells this build from any other kernel of the same symbol. Linker names include it.
  std::string fingerprint;
  std::string doc;
  std::vector<std::pair<std::string, std::string>> parameters;
  std::vector<TensorInfo> tensors;
  std::vector<Variant> variants;
  std::vector<Remark> remarks;
  std::optional<CaseInfo> member;
  /// The least that any implementation must do.
  int64_t leastBytesPerToken = 0;
  int64_t leastSharedBytes = 0;
  int64_t multiplyAddsPerToken = 0;
};

/// Those that have a field in the argument struct.
inline llvm::ArrayRef<ParameterInfo> openParametersOf(const CompiledKernel &kernel) {
  return kernel.member ? llvm::ArrayRef(kernel.member->parameters)
                       : llvm::ArrayRef<ParameterInfo>();
}

/// All that stands behind one entry point: a family's cases in order, or one plain kernel.
using KernelCases = llvm::ArrayRef<CompiledKernel>;

} // namespace kgen
