// A subgroup's values as a CPU holds them, and its loads and stores.
#pragma once

#include "dialects/lane/IR/Lane.h"

namespace kgen::codegen::cpu {

using mlir::Value;
using Values = llvm::SmallVector<Value, 4>;
using Numbers = llvm::SmallVector<int64_t, 16>;

/// A value that all lanes share stays a scalar. Any other is a vector.
inline bool isVarying(Value value) { return llvm::isa<mlir::VectorType>(value.getType()); }

/// An integer that is `shared` (null: 0) plus a known number in each lane.
struct Staggered {
  Value shared;
  Numbers offsets;
};

class LaneBuilder : public mlir::ImplicitLocOpBuilder {
public:
  LaneBuilder(mlir::MLIRContext *context, int64_t width)
      : ImplicitLocOpBuilder(mlir::UnknownLoc::get(context), context), width(width) {}

  const int64_t width;
  mlir::Block *entryBlock = nullptr;

  mlir::VectorType vectorOf(mlir::Type type) const { return mlir::VectorType::get(width, type); }
  Value spread(Value value);
  Value extract(Value value, int64_t lane);
  /// Through a copy on the stack, made where `value` is defined. Loads are the cheapest way out of
  /// a vector for many lanes, or for one that is chosen at run time.
  Value extractFromMemory(Value value, Value lane);
  Value shuffle(Value first, Value second, llvm::ArrayRef<int64_t> sources);
  /// Each lane's number, if all are known.
  std::optional<Numbers> numbersOf(Value value) const;
  std::optional<Staggered> staggered(Value value);
  /// Erases `op`, and forgets the copies on the stack, since some may be in it.
  void discard(mlir::Operation *op);

  struct Address {
    Value pointer;
    Value offset;
    int64_t displacement;
    int64_t scale;
    bool streams = false; ///< Whether a store to it should bypass the caches.
  };
  Value advance(Value pointer, Value count, int64_t scale);
  Value firstPointer(const Address &address);
  Values load(const Address &address, mlir::Type type, int64_t count);
  void store(const Address &address, const Values &values, Value mask);
  void accumulate(const Address &address, Value value, Value mask);
  void prefetch(const Address &address, bool soon);

private:
  Value pointerAt(const Address &address, Value pointer, Value offset, int64_t further = 0);
  Value extractFromMemory(Value value, int64_t lane);
  Value lanePointer(const Address &address, int64_t lane, int64_t further = 0);
  Value concatenate(Values parts);
  Values loadSpan(const Address &address, const Staggered &offset, mlir::Type type, int64_t count);
  Values loadAndTranspose(const Address &address, mlir::Type type, int64_t count);
  bool storeSpan(const Address &address, const Staggered &offset, const Values &values, Value mask);
  void stream(Value data, Value pointer);
  bool mayHold(mlir::Value mask, int64_t lane) const;
  void guard(Value mask);

  llvm::DenseMap<Value, Value> copiesInMemory;
};

} // namespace kgen::codegen::cpu
