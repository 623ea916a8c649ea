// Writes one lane function: scalar arithmetic, indices and loops. What it has computed it
// remembers, in the outermost scope where that is possible.
#pragma once

#include "dialects/lane/IR/Lane.h"
#include "dialects/plan/Conversions/PlanToLane/Index.h"
#include "dialects/plan/IR/Plan.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <deque>
#include <unordered_map>
#include <unordered_set>

namespace kgen::lane {

using mlir::Value;
using plan::Feature;
using Values = llvm::SmallVector<Value, 8>;

/// A value, or a literal that takes the type of the other operand.
struct Operand {
  Operand(Value value) : value(value) {}
  Operand(double real) : real(real) {}
  template <std::integral T>
  Operand(T number) : real(static_cast<double>(number)), integer(static_cast<int64_t>(number)) {}

  Value value;
  double real = 0;
  int64_t integer = 0;
};

/// An index brought into range, and whether it was in range already (null: always).
struct Clamped {
  Index index;
  Value isValid;
};

class Builder : public mlir::ImplicitLocOpBuilder {
public:
  Builder(mlir::func::FuncOp function, plan::TargetAttr target, bool defersStores);

  const plan::TargetAttr target;
  mlir::func::FuncOp function;

  bool has(Feature feature) const { return target.has(feature); }
  int64_t subgroup() const { return target.getSubgroup(); }

  Value constant(mlir::Type type, Operand literal);
  Value f32(double number) { return constant(getF32Type(), number); }
  Value i32(int64_t number) { return constant(getI32Type(), number); }
  Value i64(int64_t number) { return constant(getI64Type(), number); }
  Value boolean(bool truth) { return constant(getI1Type(), truth ? 1 : 0); }

  // On floats or signed integers.
  Value add(Operand a, Operand b) { return either<mlir::arith::AddFOp, mlir::arith::AddIOp>(a, b); }
  Value sub(Operand a, Operand b) { return either<mlir::arith::SubFOp, mlir::arith::SubIOp>(a, b); }
  Value mul(Operand a, Operand b) { return either<mlir::arith::MulFOp, mlir::arith::MulIOp>(a, b); }
  Value neg(Value x);
  Value abs(Value x);
  Value lt(Operand a, Operand b);
  Value le(Operand a, Operand b);
  Value eq(Operand a, Operand b);
  Value ne(Operand a, Operand b);
  Value gt(Operand a, Operand b) { return lt(b, a); }
  Value ge(Operand a, Operand b) { return le(b, a); }
  /// A null condition holds.
  Value select(Value condition, Operand a, Operand b);
  /// For floats, `b` if either is NaN.
  Value max(Operand a, Operand b);
  Value min(Operand a, Operand b);

  Value div(Operand a, Operand b) { return binary<mlir::arith::DivFOp>(a, b); }
  Value fma(Value a, Operand b, Operand c);
  Value isNan(Value x);

  Value bitAnd(Operand a, Operand b) { return binary<mlir::arith::AndIOp>(a, b); }
  Value bitOr(Operand a, Operand b) { return binary<mlir::arith::OrIOp>(a, b); }
  Value bitXor(Operand a, Operand b) { return binary<mlir::arith::XOrIOp>(a, b); }
  Value bitNot(Value x) { return bitXor(x, -1); }
  Value shl(Operand a, Operand b) { return binary<mlir::arith::ShLIOp>(a, b); }
  Value shr(Operand a, Operand b) { return binary<mlir::arith::ShRUIOp>(a, b); }
  Value sar(Operand a, Operand b) { return binary<mlir::arith::ShRSIOp>(a, b); }
  /// Both masks, of which either may be null.
  Value both(Value a, Value b) { return a && b ? bitAnd(a, b) : a ? a : b; }

  Value bitsOf(Value x) { return createOrFold<mlir::arith::BitcastOp>(getI32Type(), x); }
  Value fromBits(Value x) { return createOrFold<mlir::arith::BitcastOp>(getF32Type(), x); }
  Value toFloat(Value x) { return createOrFold<mlir::arith::SIToFPOp>(getF32Type(), x); }
  Value resize(Value x, unsigned bits);
  Value resizeUnsigned(Value x, unsigned bits);

  template <class Op>
  Value binary(Operand a, Operand b) {
    auto [x, y] = resolve(a, b);
    return createOrFold<Op>(x, y);
  }

  /// Inlines `body`, or where calls are free, calls a helper of that name.
  Value helper(llvm::StringRef name, mlir::ValueRange arguments,
               llvm::function_ref<Value(Builder &, mlir::ValueRange)> body);

  /// thread / first % count, for powers of two.
  Index threadField(int64_t first, int64_t count);
  /// Keeps what `body` derives from the thread's number in the current scope, so that it holds no
  /// register through an outer loop. `zero` is one that no compiler can see through.
  void withFreshThread(Value zero, llvm::function_ref<void()> body);
  /// A run-time integer that is known to lie from 0 to `most`.
  Index indexOf(Value value, int64_t most);
  /// As an i32, or an i64 if it could need that.
  Value valueOf(const Index &index);
  std::pair<Index, Index> divide(const Index &index, int64_t divisor);
  /// The index less `first`, moved into [0, count) in a way that keeps runs together.
  Clamped clamp(const Index &index, int64_t count, int64_t first = 0);
  /// Null if it always is.
  Value isZero(const Index &index) { return clamp(index, 1).isValid; }

  /// A size in units of `unit`, which divides its multiple.
  Value valueOf(row::SizeAttr size, unsigned bits, int64_t unit = 1);
  /// As `clamp`, for a count that is known only at run time. `shift` is added first.
  Clamped limit(const Index &index, row::SizeAttr count, row::SizeAttr shift = {});
  /// Notes that the index is below the count wherever it can be computed, so that `limit` is free.
  void assumeBelow(const Index &index, row::SizeAttr count);
  bool isBelow(const Index &index, row::SizeAttr count) const;
  /// `index + start`, which the call keeps below `count` if `isSafe`. Otherwise it is moved there.
  Index shift(const Index &index, row::SizeAttr start, row::SizeAttr count, bool isSafe);
  /// `index * size`.
  Index scale(const Index &index, row::SizeAttr size);

  using LoopBody = llvm::function_ref<Values(const Index &, Values)>;
  /// With a null `unroll`, nothing is written out.
  Values loop(int64_t count, plan::UnrollAttr unroll, Values carried, LoopBody body);
  void loop(int64_t count, plan::UnrollAttr unroll, llvm::function_ref<void(const Index &)> body);
  void loopBetween(Value first, Value end, llvm::function_ref<void(Value)> body);
  Values loopBetween(Value first, Value end, const Values &carried,
                     llvm::function_ref<Values(Value, Values)> body);
  /// Runs `body` until the last value that it returns, which is not carried, is false.
  Values doWhile(const Values &carried, llvm::function_ref<Values(Values)> body);
  void branch(Value condition, llvm::function_ref<void()> then,
              llvm::function_ref<void()> otherwise = nullptr);
  Value valueIf(Value condition, llvm::function_ref<Value()> then, Value otherwise);
  Values valuesIf(Value condition, mlir::TypeRange types, llvm::function_ref<Values()> then,
                  llvm::function_ref<Values()> otherwise);

  struct Key {
    const void *owner;
    const void *subject;
    int64_t detail;
    Index index;
    bool operator==(const Key &) const = default;
  };
  /// What `compute` gives for `key`. It runs in the scope at depth `scope`, or in that of the
  /// index if that is deeper.
  Values remember(const Key &key, size_t scope, llvm::function_ref<Values()> compute);
  bool remembers(const Key &key, size_t scope) const;
  /// Steps out of the inner scopes for a while, to just before the op that opens them.
  void inScope(size_t level, llvm::function_ref<void()> body);
  size_t depth() const { return scopes.size() - 1; }
  size_t depthOf(Value value) const;

  /// Holds a store back until the next flush, if the launch defers its stores.
  void defer(StoreOp store);
  void flushStores();
  void barrier(plan::Scope scope, bool isGlobal = false);

  Value scratch(mlir::Type element, int64_t count, mlir::StringAttr name);

  /// The word and the place in it that a float was widened from, so that narrowing it is free.
  struct Origin {
    row::Storage storage;
    Value word;
    int64_t slot;
  };
  llvm::DenseMap<Value, Origin> origins;
  int64_t versions = 0; ///< Of memory views, handed out so far.
  Values sizes;         ///< The scalars that a #row.size refers to.

private:
  size_t levelOf(const Key &key, size_t scope) const;
  struct KeyHash {
    size_t operator()(const Key &k) const {
      return llvm::hash_combine(k.owner, k.subject, k.detail, k.index.hash());
    }
  };
  struct Scope {
    mlir::Block *block;
    std::unordered_map<Key, Values, KeyHash> known;
    llvm::SmallVector<StoreOp> deferred;
  };

  std::pair<Value, Value> resolve(Operand a, Operand b);
  template <class FloatOp, class IntegerOp>
  Value either(Operand a, Operand b) {
    auto [x, y] = resolve(a, b);
    return x.getType().isF32() ? createOrFold<FloatOp>(x, y) : createOrFold<IntegerOp>(x, y);
  }
  Value compare(mlir::arith::CmpFPredicate real, mlir::arith::CmpIPredicate integer, Operand a,
                Operand b);
  /// Fills `block` as a new scope, and ends it with what `body` returns.
  template <class Terminator>
  void fill(mlir::Block &block, llvm::function_ref<Values()> body);
  void addThreadBits(Value number);
  Value sumOfTerms(const Index &index, unsigned bits);
  Index derive(const void *operation, int64_t detail, const Index &index, int64_t most,
               llvm::function_ref<Value(Value)> compute);

  static constexpr unsigned threadBits = 10;

  bool defersStores;
  std::deque<Scope> scopes;
  std::deque<Atom> atoms;
  size_t firstThreadBit = 0; ///< In `atoms`.
  llvm::DenseMap<std::pair<Value, int64_t>, const Atom *> atomOfValue;
  llvm::DenseMap<mlir::Attribute, Value> constants;
  Value thread;
  std::unordered_set<Key, KeyHash> knownBelow;
};

} // namespace kgen::lane
