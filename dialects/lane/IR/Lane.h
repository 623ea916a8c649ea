// The lane dialect: the one form that every target is generated from. Lane.td documents each op.
#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "dialects/lane/IR/LaneDialect.h.inc"
#include "dialects/lane/IR/LaneEnums.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/lane/IR/LaneTypes.h.inc"
#define GET_OP_CLASSES
#include "dialects/lane/IR/LaneOps.h.inc"

namespace kgen::lane {

/// On an entry: the threads of one group. Functions without it are helpers.
inline constexpr llvm::StringLiteral threadsAttribute = "lane.threads";
/// On an entry: the launches that it serves, counted through all of its kernel's schedules, or the
/// place among the kernel's tensors of the weight that it packs.
inline constexpr llvm::StringLiteral launchesAttribute = "lane.launches";
inline constexpr llvm::StringLiteral packsAttribute = "lane.packs";
/// On an entry: it serves the calls that are not aligned enough for the entries since the last
/// such.
inline constexpr llvm::StringLiteral fallbackAttribute = "lane.fallback";
/// On an entry: the registers that a lane may use, if the driver is not to decide.
inline constexpr llvm::StringLiteral registersAttribute = "lane.registers";
/// Group g uses only the g-th run of so many bytes of the workspace, and leaves nothing there.
inline constexpr llvm::StringLiteral groupWorkspaceAttribute = "lane.group_workspace";
/// On an entry: the groups of one cluster, if it has those.
inline constexpr llvm::StringLiteral clusterAttribute = "lane.cluster";
/// On an entry: its loops should load their rows one turn ahead.
inline constexpr llvm::StringLiteral pipelinedAttribute = "lane.pipelined";
/// On an entry that may start before the launch ahead of it ends. That one may be writing any of
/// its tensors, or only what this kernel writes.
inline constexpr llvm::StringLiteral waitsForInputsAttribute = "lane.waits_for_inputs";
inline constexpr llvm::StringLiteral waitsForResultsAttribute = "lane.waits_for_results";
/// On such an entry: the next launch may not start until this one ends.
inline constexpr llvm::StringLiteral runsAloneAttribute = "lane.runs_alone";
/// On a pointer argument: what it points to, whether the kernel only ever reads it, and whether
/// every call aligns it for any access.
inline constexpr llvm::StringLiteral elementAttribute = "lane.element";
inline constexpr llvm::StringLiteral constantAttribute = "lane.constant";
inline constexpr llvm::StringLiteral alignedAttribute = "lane.aligned";

/// On a strided tensor's pointer: the entry takes its last stride to be 1.
inline constexpr llvm::StringLiteral contiguousAttribute = "lane.contiguous";

/// The argument that a pointer was advanced from, or null for scratch.
mlir::BlockArgument argumentBehind(mlir::Value pointer);

/// For each argument, the alignment that `entry` assumes beyond what every call gives, or else 1.
llvm::SmallVector<int64_t> assumedAlignments(mlir::func::FuncOp entry);

inline int64_t bytesOf(mlir::Type type) { return type.getIntOrFloatBitWidth() / 8; }

} // namespace kgen::lane
