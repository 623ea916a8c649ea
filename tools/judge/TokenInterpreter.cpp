#include "tools/judge/TokenInterpreter.h"

#include "compiler/support/Error.h"
#include "dialects/row/IR/TokenDependence.h"

#include "llvm/ADT/TypeSwitch.h"

#include <numbers>

using namespace mlir;

namespace kgen::interpreter {
namespace {

using row::Fn;

Kind kindOfValue(Value value) { return kindOfType(row::kindOf(value)); }

Split aroundLastAxis(Value value) { return {row::shapeOf(value), row::shapeOf(value).size() - 1}; }

Element elementOf(Attribute constant) {
  if (auto real = dyn_cast<FloatAttr>(constant))
    return Element::of(real.getValueAsDouble());
  return Element::of(static_cast<int64_t>(cast<IntegerAttr>(constant).getValue().getZExtValue()));
}

Elements storedAs(row::Storage storage, Elements elements) {
  for (Element &x : elements)
    x = stored(storage, x);
  return elements;
}

Elements iota(int64_t count) {
  Elements result(count);
  for (int64_t i = 0; i < count; ++i)
    result[i] = Element::of(i);
  return result;
}

/// Each token's result must list these.
bool touchesOutput(Operation *op) {
  auto lookup = dyn_cast<row::LookupOp>(op);
  return isa<row::StoreOp>(op) || (lookup && lookup.getTensor().isWritten());
}

Array squaredIf(bool squared, const Array &x) {
  return squared ? Array(map(Fn::Mul, Kind::Float, {x, x})) : x;
}

Elements weighedByPlace(const Array &x, Split split) {
  Elements weighed = x.copy();
  for (int64_t i = 0; i < std::ssize(weighed); ++i) {
    int64_t place = i / split.inner % split.length;
    weighed[i].real *= std::sqrt(std::numbers::pi + static_cast<double>(place));
  }
  return weighed;
}

} // namespace

TokenInterpreter::TokenInterpreter(row::KernelOp kernel, const KernelInputs &inputs,
                                   Perturbation perturbation, const EvidenceOf &evidenceOf)
    : inputs(inputs), perturbation(perturbation) {
  for (row::TensorAttr tensor : kernel.getDeclarations()) {
    expect(!tensor.getLengths() && tensor.getRole() != row::Role::Size,
           "the interpreter was given a range");
    if (tensor.getRole() == row::Role::Out || (tensor.isOptional() && !inputs.has(tensor)))
      continue;
    auto found = inputs.tensors.find(tensor.getName().getValue());
    expect(found != inputs.tensors.end(), "the interpreter lacks an input");
    const std::vector<int64_t> &shape = found->second.shape();
    bool isTable = tensor.getExtent() == row::Extent::Table && !shape.empty();
    expect(shape == fullShape(tensor, isTable ? shape.front() : inputs.tokens),
           "an input of the interpreter has the wrong shape");
  }
  steps = plan(*kernel.getBody(), row::findPerTokenValues(kernel));
  for (auto store : kernel.getRegion().getOps<row::StoreOp>())
    if (store.isWhole() && !store.getFills())
      findCarriers(store);
  for (auto [index, step] : llvm::enumerate(steps))
    if (row::crossesTokens(step.op))
      gatherAcrossTokens(index, evidenceOf);
}

void TokenInterpreter::gatherAcrossTokens(size_t step, const EvidenceOf &evidenceOf) {
  Operation *op = steps[step].op;
  AcrossTokens &crossing = crossings.emplace(op, op).first->second;
  for (int64_t each = 0; each < inputs.tokens; ++each) {
    run(each, evidenceOf ? evidenceOf(each) : Evidence(), step);
    crossing.add(values.at(op->getOperand(0)));
  }
}

void TokenInterpreter::findCarriers(row::StoreOp store) {
  DenseSet<Operation *> seen;
  SmallVector<std::pair<Value, int64_t>> pending = {{store.getValue(), 0}};
  while (!pending.empty()) {
    auto [value, shift] = pending.pop_back_val();
    Operation *op = value.getDefiningOp();
    if (!op || isa<row::StoreOp>(op) || kindOfValue(value) != Kind::Integer ||
        !seen.insert(op).second)
      continue;
    if (isa<row::TopKOp, row::ArgmaxOp>(op)) {
      carriers[op].push_back({store.getTensor(), shift, value == store.getValue()});
      continue;
    }
    if (auto map = dyn_cast<row::MapOp>(op); map && map.getFn() == Fn::Shl)
      if (auto count = map.getInputs()[1].getDefiningOp<row::ConstantOp>())
        shift += elementOf(count.getValue()).integer;
    SmallVector<Value> sources = op->getOperands();
    if (auto loop = dyn_cast<row::RepeatOp>(op))
      llvm::append_range(sources, loop.getBody()->back().getOperands());
    for (Value source : sources)
      pending.emplace_back(source, shift);
  }
}

std::vector<TokenInterpreter::Step> TokenInterpreter::plan(Block &block,
                                                           const DenseSet<Value> &perToken) {
  std::vector<Step> planned;
  for (Operation &op : block) {
    if (isa<row::YieldOp>(op))
      continue;
    auto loop = dyn_cast<row::RepeatOp>(op);
    bool isInvariant =
        llvm::none_of(op.getResults(), [&](Value x) { return perToken.contains(x); }) &&
        (row::crossesTokens(&op) ||
         llvm::all_of(op.getOperands(), [&](Value x) { return invariants.contains(x); })) &&
        !touchesOutput(&op) && (!loop || isa<row::KernelOp>(op.getParentOp()));
    planned.push_back({&op, sites++, isInvariant});
    if (loop)
      planned.back().body = plan(*loop.getBody(), perToken);
    if (isInvariant)
      invariants.insert_range(op.getResults());
  }

  DenseMap<Operation *, Step *> stepOf;
  for (Step &step : planned)
    stepOf[step.op] = &step;
  for (Step &step : planned) {
    for (Value value : step.op->getResults()) {
      Step *last = &step;
      for (Operation *user : value.getUsers()) {
        Operation *holder = block.findAncestorOpInBlock(*user);
        Step *use = stepOf.lookup(holder);
        // What is yielded, or is computed once and read again and again, must stay.
        if (!use || (step.isInvariant && (!use->isInvariant || holder != user))) {
          last = nullptr;
          break;
        }
        last = std::max(last, use);
      }
      if (last)
        last->lastUses.push_back(value);
    }
  }
  return planned;
}

TokenResult TokenInterpreter::run(int64_t index, const Evidence &given) {
  return run(index, given, steps.size());
}

TokenResult TokenInterpreter::run(int64_t index, const Evidence &given, size_t stepCount) {
  token = index;
  evidence = &given;
  result = TokenResult();
  execute(MutableArrayRef(steps).take_front(stepCount));
  evidence = nullptr;
  result.isUnsure |= invariantsAreUnsure;
  return std::move(result);
}

SmallVector<Array, 3> TokenInterpreter::valuesOf(ValueRange range) const {
  return llvm::map_to_vector<3>(range, [&](Value value) { return values.lookup(value); });
}

void TokenInterpreter::execute(MutableArrayRef<Step> list) {
  for (Step &step : list) {
    if (step.isDone)
      continue;
    if (isa<row::RepeatOp>(step.op))
      repeat(step);
    else
      values.insert_or_assign(step.op->getResult(0),
                              compute(step, valuesOf(step.op->getOperands())));
    if (step.op->hasAttr(row::markAttribute))
      marked[step.op] = values.at(step.op->getResult(0));
    step.isDone = step.isInvariant;
    for (Value value : step.lastUses)
      values[value] = {};
  }
}

void TokenInterpreter::repeat(Step &step) {
  auto op = cast<row::RepeatOp>(step.op);
  SmallVector<Array, 3> carried = valuesOf(op.getInits());
  for (uint64_t round = 0; round < op.getCount(); ++round) {
    for (auto [argument, value] : llvm::zip(op.getBody()->getArguments(), carried))
      values[argument] = value;
    execute(step.body);
    carried = valuesOf(op.getBody()->back().getOperands());
  }
  for (auto [output, value] : llvm::zip(op.getResults(), carried))
    values[output] = value;
}

Array TokenInterpreter::compute(const Step &step, ArrayRef<Array> in) {
  Value output = step.op->getResult(0);
  Kind kind = kindOfValue(output);
  auto best = [&](Value input) {
    Ranking ranking{kindOfValue(input), aroundLastAxis(input), row::shapeOf(output).back(), false};
    return select(step.op, in[0], ranking);
  };
  return llvm::TypeSwitch<Operation *, Array>(step.op)
      .Case([&](row::MapOp op) { return elementwise(op, llvm::to_vector<3>(in), step.site); })
      .Case([&](row::ViewOp op) {
        return in[0].view(row::shapeOf(op), static_cast<int64_t>(op.getOffset()), op.getStrides());
      })
      .Case([&](row::LoadOp op) { return load(op.getTensor()); })
      .Case([&](row::StoreOp op) { return store(op, in[0], in.drop_front()); })
      .Case([&](row::LookupOp op) { return lookUp(op, in); })
      .Case([&](row::TokensOp) { return Elements{Element::of(inputs.tokens)}; })
      .Case([&](row::GivenOp op) { return Elements{Element::of(inputs.has(op.getTensor()))}; })
      .Case([&](row::HeightOp op) {
        const HostTensor *table = inputOf(op.getTensor());
        return Elements{Element::of(table ? table->shape().front() : 0)};
      })
      .Case<row::AcrossOp, row::RunningOp, row::BincountOp, row::CumcountOp>(
          [&](Operation *op) { return crossings.at(op).resultOf(token); })
      .Case([&](row::KthOp op) {
        int64_t length = row::shapeOf(op.getInput()).back();
        if (!op.getWeights())
          return kth(in[0], kind, length, in[1], {});
        return kth(in[0], kind, length, perturbation.moveShares(in[1].copy(), step.site), in[2]);
      })
      .Case([&](row::ConstantOp op) {
        Elements value = {elementOf(op.getValue())};
        if (kind == Kind::Float && perturbation.inF32)
          value.front().real = static_cast<float>(value.front().real);
        return Elements(row::sizeOf(op), value.front());
      })
      .Case([&](row::IotaOp op) { return iota(row::sizeOf(op)); })
      .Case([&](row::TokenOp) { return Elements{Element::of(token)}; })
      .Case([&](row::RoundOp op) {
        Elements x = in[0].copy();
        bool blurs = kind == Kind::Float && !perturbation.isExact();
        return storedAs(op.getStorage(), blurs ? perturbation.blur(x, 2e-5, step.site) : x);
      })
      .Case([&](row::ConcatOp op) { return concat(op, in); })
      .Case([&](row::GatherOp op) {
        return gather(in[0], kind, {row::shapeOf(op.getInput()), op.getAxis()}, in[1], false);
      })
      .Case([&](row::TakeOp op) {
        return gather(in[0], kind, aroundLastAxis(op.getInput()), in[1], true);
      })
      .Case([&](row::ReduceOp op) {
        Split split(row::shapeOf(op.getInput()), op.getAxis());
        auto totals = [&](const Array &x, bool squared) {
          return reduce(op.getCombiner(), squaredIf(squared, x), kind, split);
        };
        return op.getCombiner() == row::Combiner::Sum ? summed(step, in[0], split, totals)
                                                      : totals(in[0], false);
      })
      .Case([&](row::CumsumOp op) {
        Split split(row::shapeOf(op), op.getAxis());
        return summed(step, in[0], split, [&](const Array &x, bool squared) {
          return cumsum(squaredIf(squared, x), kind, split);
        });
      })
      .Case([&](row::MatmulOp op) {
        return summed(step, in[0], aroundLastAxis(op.getLhs()),
                      [&](const Array &x, bool squared) { return matmul(op, x, in[1], squared); });
      })
      .Case([&](row::IsInOp op) { return isIn(in[0], in[1], kindOfValue(op.getInput())); })
      .Case([&](row::ArgmaxOp op) {
        Value input = op.getInput();
        return select(op, in[0],
                      {kindOfValue(input), {row::shapeOf(input), op.getAxis()}, 1, true});
      })
      .Case([&](row::TopKOp op) { return best(op.getInput()); })
      .Case([&](row::BestOp op) {
        return gather(in[0], kind, aroundLastAxis(op.getInput()), best(op.getInput()), true);
      })
      .Default(
          [](Operation *) -> Array { bug("the interpreter met an op that it does not know"); });
}

const HostTensor *TokenInterpreter::inputOf(row::TensorAttr tensor) const {
  auto found = inputs.tensors.find(tensor.getName().getValue());
  return found == inputs.tensors.end() ? nullptr : &found->second;
}

Array TokenInterpreter::load(row::TensorAttr tensor) const {
  const HostTensor *given = inputOf(tensor);
  bool isPerToken = tensor.getExtent() == row::Extent::PerToken;
  if (!given || (isPerToken && inputs.tokens == 0))
    return Elements(tensor.getElementCount());
  return Array(isPerToken ? given->rows(token, 1) : *given);
}

Array TokenInterpreter::lookUp(row::LookupOp op, ArrayRef<Array> ids) {
  const HostTensor *table = inputOf(op.getTensor());
  if (!table)
    return Elements(row::sizeOf(op));
  Elements found, scratch;
  Array stored = Array::packedFrom(*table);
  std::vector<int64_t> positions = positionsOf(op, table->shape(), ids);
  int64_t run = row::sizeOf(op) / ids.front().size();
  for (int64_t first = 0; first < std::ssize(positions); first += run)
    if (positions[first] < 0)
      found.insert(found.end(), run,
                   Element::of(int64_t{kindOfValue(op) == Kind::Integer ? -1 : 0}));
    else
      llvm::append_range(found, std::span(stored.read(positions[first], run, scratch), run));
  if (op.getTensor().isWritten())
    result.reads.push_back({op.getTensor(), std::move(positions), {}});
  return found;
}

Array TokenInterpreter::store(row::StoreOp op, const Array &value, ArrayRef<Array> ids) {
  row::TensorAttr tensor = op.getTensor();
  const auto *given = evidence->stored.find(tensor);
  Array readBack = value;
  if (!inputs.has(tensor)) {
    // It stores nothing.
  } else if (op.getFills()) {
    result.fills[tensor] = value;
  } else if (!ids.empty()) {
    result.writes.push_back({tensor, positionsOf(op, inputOf(tensor)->shape(), ids), value});
  } else if (op.isWhole()) {
    result.exact[tensor] = value;
    readBack = given == evidence->stored.end() ? value : given->second;
  } else {
    Elements row = (result.exact.contains(tensor) ? result.exact[tensor] : load(tensor)).copy();
    Elements part = value.copy(), scratch;
    for (auto [position, element] : llvm::zip_equal(positionsOf(op, tensor.getShape(), {}), part)) {
      if (position < 0)
        continue;
      row[position] = element;
      if (given != evidence->stored.end())
        element = *given->second.read(position, 1, scratch);
    }
    result.exact[tensor] = std::move(row);
    readBack = std::move(part);
  }
  return op->use_empty() ? Array() : storedAs(tensor.getStorage(), readBack.copy());
}

Array TokenInterpreter::elementwise(row::MapOp op, SmallVector<Array, 3> operands,
                                    uint64_t site) const {
  Fn fn = op.getFn();
  Kind kind = kindOfValue(op.getInputs().back());
  if (perturbation.isExact())
    return map(fn, kind, operands);
  // A comparison or a rounding that f32 cannot decide may go either way.
  if (kind == Kind::Float && row::factsOf(fn).isDiscontinuous && fn != Fn::Bits)
    operands[0] = perturbation.blur(operands[0].copy(), 2e-6, site);
  if (kind == Kind::Float && row::factsOf(fn).compares)
    operands[1] = perturbation.blur(operands[1].copy(), 1e-6, ~site);
  Elements computed = map(fn, kind, operands);
  perturbation.part(computed, operands[0], fn);
  if (kindOfValue(op) == Kind::Float)
    perturbation.settle(computed, fn, site);
  return computed;
}

Array TokenInterpreter::summed(const Step &step, const Array &input, Split split, Sums sums) const {
  Elements totals = sums(input, false);
  if (perturbation.isExact() || kindOfValue(step.op->getResult(0)) != Kind::Float)
    return totals;
  Elements squares = sums(input, true);
  // The same terms in another order need not tie in f32.
  Elements keys = sums(weighedByPlace(input, split), false);
  perturbation.shake(totals, squares, keys, step.site);
  if (isa<row::MatmulOp>(step.op))
    perturbation.poison(totals, squares);
  perturbation.settle(totals, Fn::Add, step.site);
  return totals;
}

Array TokenInterpreter::select(Operation *op, const Array &input, const Ranking &ranking) {
  if (auto agreed = evidence->agreedPicks.find(op); agreed != evidence->agreedPicks.end())
    return agreed->second;
  SmallVector<Array> outputs;
  auto candidates = carriers.lookup(op);
  bool hasCopy = llvm::any_of(candidates, [&](const Carrier &carrier) {
    return carrier.isCopy && evidence->stored.contains(carrier.tensor);
  });
  for (auto [tensor, shift, isCopy] : candidates)
    if (Array packed = evidence->stored.lookup(tensor); packed.size() > 0 && isCopy == hasCopy)
      outputs.emplace_back(
          map(Fn::Shr, Kind::Integer, {packed, Elements(packed.size(), Element::of(shift))}));
  Picks picks = pick(input, ranking, outputs);
  Array ids = std::move(picks.ids);
  result.departs |= picks.departs;
  (invariants.contains(op->getResult(0)) ? invariantsAreUnsure : result.isUnsure) |= picks.isUnsure;
  if (picks.isShown && isa<row::KernelOp>(op->getParentOp()))
    result.shownPicks[op] = ids;
  return ids;
}

} // namespace kgen::interpreter
