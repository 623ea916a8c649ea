// The part of Builder that opens loops and branches, and remembers values in them.
#include "dialects/plan/Conversions/PlanToLane/Builder.h"

using namespace mlir;

namespace kgen::lane {

template <class Terminator>
void Builder::fill(Block &block, function_ref<Values()> body) {
  InsertionGuard guard(*this);
  block.clear();
  setInsertionPointToEnd(&block);
  scopes.push_back({&block, {}, {}});
  Values results = body();
  flushStores();
  scopes.pop_back();
  if constexpr (std::is_same_v<Terminator, scf::ConditionOp>)
    Terminator::create(*this, results.back(), ArrayRef(results).drop_back());
  else
    Terminator::create(*this, results);
}

Values Builder::loop(int64_t count, plan::UnrollAttr unroll, Values carried, LoopBody body) {
  int64_t done = 0;
  int64_t by = unroll ? unroll.getBy() : 1;
  int64_t rounds = count / by;
  if (rounds > 1 && (!unroll || count > unroll.getWhole())) {
    auto op = scf::ForOp::create(*this, i32(0), i32(rounds), i32(1), carried);
    fill<scf::YieldOp>(*op.getBody(), [&] {
      Values values(op.getRegionIterArgs().begin(), op.getRegionIterArgs().end());
      Index first = indexOf(op.getInductionVar(), rounds - 1) * by;
      for (int64_t copy = 0; copy < by; ++copy)
        values = body(first + copy, values);
      return values;
    });
    carried.assign(op.result_begin(), op.result_end());
    done = rounds * by;
  }
  for (; done < count; ++done)
    carried = body(done, carried);
  return carried;
}

void Builder::loop(int64_t count, plan::UnrollAttr unroll, function_ref<void(const Index &)> body) {
  loop(count, unroll, {}, [&](const Index &round, const Values &) {
    body(round);
    return Values();
  });
}

void Builder::loopBetween(Value first, Value end, function_ref<void(Value)> body) {
  loopBetween(first, end, {}, [&](Value number, const Values &) {
    body(number);
    return Values();
  });
}

Values Builder::loopBetween(Value first, Value end, const Values &carried,
                            function_ref<Values(Value, Values)> body) {
  auto op = scf::ForOp::create(*this, first, end, constant(first.getType(), 1), carried);
  fill<scf::YieldOp>(*op.getBody(), [&] {
    return body(op.getInductionVar(),
                {op.getRegionIterArgs().begin(), op.getRegionIterArgs().end()});
  });
  return {op.result_begin(), op.result_end()};
}

Values Builder::doWhile(const Values &carried, function_ref<Values(Values)> body) {
  auto op = scf::WhileOp::create(*this, ValueRange(carried).getTypes(), carried, nullptr, nullptr);
  fill<scf::ConditionOp>(*op.getBeforeBody(), [&] {
    return body({op.getBeforeArguments().begin(), op.getBeforeArguments().end()});
  });
  fill<scf::YieldOp>(*op.getAfterBody(), [&] {
    return Values(op.getAfterArguments().begin(), op.getAfterArguments().end());
  });
  return {op.result_begin(), op.result_end()};
}

void Builder::branch(Value condition, function_ref<void()> then, function_ref<void()> otherwise) {
  if (!condition) {
    then();
    return;
  }
  auto op = scf::IfOp::create(*this, condition, static_cast<bool>(otherwise));
  for (auto [region, body] : llvm::zip(op->getRegions(), std::array{then, otherwise}))
    if (body)
      fill<scf::YieldOp>(region.front(), [&] {
        body();
        return Values();
      });
}

Value Builder::valueIf(Value condition, function_ref<Value()> then, Value otherwise) {
  return valuesIf(
      condition, otherwise.getType(), [&] { return Values{then()}; },
      [&] { return Values{otherwise}; })[0];
}

Values Builder::valuesIf(Value condition, TypeRange types, function_ref<Values()> then,
                         function_ref<Values()> otherwise) {
  auto op = scf::IfOp::create(*this, types, condition, true);
  fill<scf::YieldOp>(*op.thenBlock(), then);
  fill<scf::YieldOp>(*op.elseBlock(), otherwise);
  return {op.result_begin(), op.result_end()};
}

size_t Builder::depthOf(Value value) const {
  size_t level = depth();
  while (level > 0 && scopes[level].block != value.getParentBlock())
    --level;
  return level;
}

size_t Builder::levelOf(const Key &key, size_t scope) const {
  return std::min(std::max(scope, key.index.depth()), depth());
}

bool Builder::remembers(const Key &key, size_t scope) const {
  return scopes[levelOf(key, scope)].known.contains(key);
}

Values Builder::remember(const Key &key, size_t scope, function_ref<Values()> compute) {
  size_t level = levelOf(key, scope);
  if (auto found = scopes[level].known.find(key); found != scopes[level].known.end())
    return found->second;
  Values values;
  inScope(level, [&] { values = compute(); });
  return scopes[level].known[key] = values;
}

void Builder::inScope(size_t level, function_ref<void()> body) {
  std::vector<Scope> inner;
  InsertionGuard guard(*this);
  while (depth() > level) {
    setInsertionPoint(scopes.back().block->getParentOp());
    inner.push_back(std::move(scopes.back()));
    scopes.pop_back();
  }
  body();
  for (Scope &scope : llvm::reverse(inner))
    scopes.push_back(std::move(scope));
}

void Builder::defer(StoreOp store) {
  if (defersStores)
    scopes.back().deferred.push_back(store);
}

void Builder::flushStores() {
  for (StoreOp store : std::exchange(scopes.back().deferred, {}))
    store->moveBefore(getInsertionBlock(), getInsertionPoint());
}

void Builder::barrier(plan::Scope scope, bool isGlobal) {
  flushStores();
  if (scope != plan::Scope::Lane)
    BarrierOp::create(*this, scope == plan::Scope::Group, isGlobal);
}

} // namespace kgen::lane
