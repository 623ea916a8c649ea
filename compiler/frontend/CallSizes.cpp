#include "compiler/frontend/CallSizes.h"

#include "mlir/IR/AttrTypeSubElements.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace kgen::frontend {
namespace {

/// A straight-line program, in which no step comes twice.
class Steps {
public:
  int64_t of(const Size &size) {
    std::optional<int64_t> sum;
    for (const Size::Term &term : llvm::make_second_range(size.variablePart())) {
      std::optional<int64_t> product;
      for (const auto &factor : term.factors)
        join(product, KGEN_STEP_MULTIPLY, of(*factor));
      if (term.coefficient != 1)
        join(product, KGEN_STEP_MULTIPLY, add(KGEN_STEP_CONSTANT, term.coefficient));
      join(sum, KGEN_STEP_ADD, *product);
    }
    if (!sum || size.constantPart() != 0)
      join(sum, KGEN_STEP_ADD, add(KGEN_STEP_CONSTANT, size.constantPart()));
    return *sum;
  }

  SmallVector<int64_t> numbers;

private:
  int64_t of(const Size::Factor &factor) {
    if (factor.operation == KGEN_STEP_PARAMETER)
      return add(factor.operation, factor.first.constantPart());
    int64_t first = of(factor.first);
    return add(factor.operation, first, of(factor.second));
  }

  void join(std::optional<int64_t> &total, kgen_operation operation, int64_t step) {
    total = total ? add(operation, *total, step) : step;
  }

  int64_t add(kgen_operation operation, int64_t first, int64_t second = 0) {
    auto [place, isNew] = known.try_emplace({operation, first, second}, known.size());
    if (isNew)
      numbers.append({operation, first, second});
    return place->second;
  }

  std::map<std::array<int64_t, 3>, int64_t> known;
};

/// Numbers the slots that are in use from 0, and gives their old numbers.
SmallVector<int64_t> renumberSlots(row::KernelOp kernel) {
  llvm::SetVector<int64_t> used;
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](row::SizeAttr size) {
    if (size.isConstant())
      return size;
    used.insert(size.getSlot());
    return row::SizeAttr::get(size.getContext(), size.getMultiple(),
                              llvm::find(used, size.getSlot()) - used.begin(), size.getFrom(),
                              size.getTo(), size.getFactor(), size.getDivisor());
  });
  replacer.recursivelyReplaceElementsIn(kernel);
  return {used.begin(), used.end()};
}

} // namespace

row::SizeAttr CallSizes::attributeOf(MLIRContext *context, const Size &size, int64_t least,
                                     int64_t most) {
  if (size.isConstant())
    return row::SizeAttr::get(context, size.constantPart());
  int64_t multiple = size.divisor();
  Size base = quotient(size, multiple);
  auto [slot, isNew] = slotsByText.try_emplace(base.text(), slots.size());
  if (isNew)
    slots.push_back(base);
  return row::SizeAttr::get(
      context, multiple, slot->second,
      llvm::divideCeilSigned(std::max(size.least(), least), multiple) * multiple,
      llvm::divideFloorSigned(std::min(size.most(), most), multiple) * multiple, 1, 1);
}

void CallSizes::addCheck(const Size &condition, std::string message) {
  if (checked.insert(condition.text()).second)
    allChecks.push_back({condition, std::move(message)});
}

row::CaseAttr CallSizes::finish(row::KernelOp kernel, int64_t number, ArrayAttr parameters,
                                ArrayAttr declarations) const {
  Builder b(kernel);
  Steps steps;
  SmallVector<int64_t> conditions, sizes;
  SmallVector<StringRef> messages;
  for (const Check &check : allChecks) {
    conditions.push_back(steps.of(check.condition));
    messages.push_back(check.message);
  }
  SmallVector<int64_t> used = renumberSlots(kernel);
  SmallVector<Attribute> tensors(kernel.getTensors().getValue()),
      docs(kernel.getTensorDocs().getValue());
  for (int64_t slot : used) {
    tensors.push_back(row::TensorAttr::get(
        b.getContext(), b.getStringAttr("size." + Twine(sizes.size())), row::Role::Size,
        row::Storage::I64, row::Extent::Scalar, b.getDenseI64ArrayAttr({})));
    docs.push_back(b.getStringAttr(""));
    sizes.push_back(steps.of(slots[slot]));
  }
  kernel.setTensorsAttr(b.getArrayAttr(tensors));
  kernel.setTensorDocsAttr(b.getArrayAttr(docs));
  return row::CaseAttr::get(b.getContext(), number, parameters,
                            b.getDenseI64ArrayAttr(steps.numbers),
                            b.getDenseI64ArrayAttr(conditions), b.getStrArrayAttr(messages),
                            b.getDenseI64ArrayAttr(sizes), declarations);
}

} // namespace kgen::frontend
