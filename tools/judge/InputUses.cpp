#include "tools/judge/InputUses.h"
#include "compiler/tensors/Binding.h"

using namespace mlir;

namespace kgen::interpreter {
namespace {

using row::Fn;

bool isIntegerArithmetic(row::MapOp map) {
  const row::FnFacts &facts = row::factsOf(map.getFn());
  return facts.takesFloats && facts.takesIntegers && row::kindOf(map).isInteger(64);
}

/// The operands whose elements `op` passes on. For integers, arithmetic counts as passing on.
ValueRange passedOn(Operation *op) {
  if (isa<row::ViewOp, row::GatherOp, row::TakeOp, row::RoundOp, row::StoreOp>(op))
    return op->getOperands().take_front();
  auto map = dyn_cast<row::MapOp>(op);
  if (map && map.getFn() == Fn::Where)
    return map.getInputs().drop_front();
  if (isa<row::ConcatOp, row::RepeatOp>(op) || (map && isIntegerArithmetic(map)))
    return op->getOperands();
  return {};
}

/// The ops at which the elements of `value` start. Gives up on a long trail, to stay linear.
SmallVector<Operation *> originsOf(Value value) {
  constexpr int mostVisited = 64;
  SmallVector<Operation *> origins;
  SmallVector<Value> pending = {value};
  for (int visited = 0; !pending.empty() && visited < mostVisited; ++visited) {
    Operation *op = pending.pop_back_val().getDefiningOp();
    if (!op)
      continue;
    if (ValueRange sources = passedOn(op); sources.empty())
      origins.push_back(op);
    else
      llvm::append_range(pending, sources.take_front(mostVisited));
  }
  return origins;
}

/// The value behind `x // c`, `x >> c` or `x % c`, and the end of its range if the result's is
/// `bound`. That is 0 for any.
std::pair<Value, int64_t> undivided(Value value, int64_t bound) {
  while (auto view = value.getDefiningOp<row::ViewOp>())
    value = view.getInput();
  auto map = value.getDefiningOp<row::MapOp>();
  auto constant = map ? map.getInputs().back().getDefiningOp<row::ConstantOp>() : nullptr;
  auto number = constant ? dyn_cast<IntegerAttr>(constant.getValue()) : nullptr;
  int64_t c = number ? number.getValue().getSExtValue() : 0;
  if (c <= 0 || c > (1 << 20) || !llvm::is_contained({Fn::FloorDiv, Fn::Mod, Fn::Shr}, map.getFn()))
    return {value, bound};
  return {map.getInputs().front(),
          map.getFn() == Fn::Mod
              ? 0
              : bound * (map.getFn() == Fn::Shr ? 1 << std::min<int64_t>(c, 20) : c)};
}

} // namespace

int64_t heightFor(row::KernelOp kernel, row::TensorAttr table, int64_t tokens) {
  constexpr int64_t least = 61, mostElements = 1 << 26;
  int64_t height = least;
  for (auto store : kernel.getOps<row::StoreOp>()) {
    if (store.getTensor() != table || store.getIds().empty())
      continue;
    // Counts across tokens are often padded.
    bool isCounted = llvm::any_of(llvm::make_pointer_range(*kernel.getBody()), row::crossesTokens);
    int64_t rows = tokens * row::sizeOf(store.getIds().front()) /
                   std::max<int64_t>(undivided(store.getIds().front(), 1).second, 1);
    height =
        std::max(height, rows + rows / 4 + (isCounted ? 20'000 / table.getElementCount() : 0) + 3);
  }
  return std::max(least, std::min(height, mostElements / table.getElementCount()));
}

DenseMap<row::TensorAttr, InputUse> findInputUses(row::KernelOp kernel, int64_t tokens) {
  DenseMap<row::TensorAttr, InputUse> uses;
  auto mark = [&](Value value, function_ref<void(InputUse &)> update) {
    for (Operation *origin : originsOf(value)) {
      if (auto load = dyn_cast<row::LoadOp>(origin))
        update(uses[load.getTensor()]);
      else if (auto lookup = dyn_cast<row::LookupOp>(origin))
        update(uses[lookup.getTensor()]);
    }
  };
  auto markIndex = [&](Value ids, int64_t bound) {
    mark(ids, [&](InputUse &use) {
      use.indexBound = use.indexBound ? std::min(use.indexBound, bound) : bound;
    });
  };
  auto markTable = [&](row::TensorAttr table, ValueRange ids, bool writes) {
    for (auto [id, length] : llvm::zip(ids, fullShape(table, heightFor(kernel, table, tokens)))) {
      auto [source, bound] = table.isWritten() ? undivided(id, length) : std::pair(id, length);
      if (bound > 0)
        markIndex(source, bound);
      if (writes && id == ids.front())
        mark(source, [&](InputUse &use) {
          use.slotCount = use.slotCount ? std::min(use.slotCount, bound) : bound;
        });
    }
  };
  auto markRank = [&](row::KthOp kth) {
    int64_t length = row::shapeOf(kth.getInput()).back();
    if (!kth.getWeights())
      return markIndex(kth.getRank(), length + 1);
    mark(kth.getRank(), [](InputUse &use) { use.isShare = true; });
    mark(kth.getWeights(), [&](InputUse &use) {
      use.shareCount = length;
      use.mustBePositive = true;
    });
  };
  auto markMap = [&](row::MapOp map) {
    const row::FnFacts &facts = row::factsOf(map.getFn());
    if (facts.wantsPositive)
      mark(map.getInputs()[0], [](InputUse &use) { use.mustBePositive = true; });
    if (facts.compares && !facts.commutes)
      for (int side : {0, 1})
        if (llvm::any_of(originsOf(map.getInputs()[side]), llvm::IsaPred<row::TokenOp>))
          mark(map.getInputs()[1 - side], [](InputUse &use) { use.isTokenCount = true; });
  };
  kernel.walk([&](Operation *op) {
    if (auto gather = dyn_cast<row::GatherOp>(op))
      markIndex(gather.getIds(), row::shapeOf(gather.getInput())[gather.getAxis()]);
    else if (auto take = dyn_cast<row::TakeOp>(op))
      markIndex(take.getIds(), row::shapeOf(take.getInput()).back());
    else if (auto lookup = dyn_cast<row::LookupOp>(op))
      markTable(lookup.getTensor(), lookup.getIds(), false);
    else if (auto store = dyn_cast<row::StoreOp>(op))
      markTable(store.getTensor(), store.getIds(), true);
    else if (auto bincount = dyn_cast<row::BincountOp>(op))
      markIndex(bincount.getIds(), row::sizeOf(bincount));
    else if (auto cumcount = dyn_cast<row::CumcountOp>(op))
      markIndex(cumcount.getIds(), static_cast<int64_t>(cumcount.getBins()));
    else if (auto kth = dyn_cast<row::KthOp>(op))
      markRank(kth);
    else if (auto map = dyn_cast<row::MapOp>(op))
      markMap(map);
    else if (auto matmul = dyn_cast<row::MatmulOp>(op))
      for (Value operand : op->getOperands())
        mark(operand,
             [&](InputUse &use) { use.contractedLength = row::shapeOf(matmul.getLhs()).back(); });
  });
  return uses;
}

} // namespace kgen::interpreter
