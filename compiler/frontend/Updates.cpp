#include "compiler/frontend/Updates.h"

#include "compiler/frontend/Padded.h"

#include <fmt/format.h>

namespace kgen::frontend {
namespace {

/// What selectors that are not computed take of some axes.
struct Part {
  Part(Emitter &emitter, const Binding &target, llvm::ArrayRef<Size> axes,
       llvm::ArrayRef<Selector> selectors) {
    if (selectors.size() > axes.size())
      failTooMany(selectors[axes.size()], target.operand);
    for (auto [axis, size] : llvm::enumerate(axes)) {
      const Selector *selector = axis < selectors.size() ? &selectors[axis] : nullptr;
      if (selector && (selector->addsAxis() || selector->isComputed()))
        fail(Problem::Index, selector->item.at,
             selector->addsAxis() ? "None picks nothing to assign"
                                  : "only a table is assigned at a run-time index",
             selector->addsAxis() ? "leave it out"
                                  : "assign it whole, with where(arange(n) == i, new, old)");
      spans.push_back(selector ? spanOf(emitter, *selector, size) : Span{0, size});
      if (target.tensor.getStorage() == row::Storage::F4E2M1 && axis + 1 == axes.size())
        spans.back() = {emitter.asEven(spans.back().start, "the start of this slice"),
                        emitter.asEven(spans.back().length, "the length of this slice")};
      kept.push_back(spans.back().length);
      if (!selector || selector->item.isSlice)
        seen.push_back(spans.back().length);
      isWhole &= spans.back().length == size;
    }
  }

  llvm::SmallVector<Span> spans;
  Shape seen; ///< As the spec sees it.
  Shape kept; ///< With an axis of 1 for each index.
  bool isWhole = true;
};

Shape joined(llvm::ArrayRef<Size> first, llvm::ArrayRef<Size> second) {
  Shape shape(first);
  llvm::append_range(shape, second);
  return shape;
}

Operand broadcastTo(Emitter &emitter, const Operand &value, llvm::ArrayRef<Size> shape) {
  auto message = [&] {
    return fmt::format("a value of shape {} does not broadcast to the {} that it is assigned to",
                       describe(value.shape()), describe(shape));
  };
  emitter.expect(value.rank() <= shape.size(), Problem::ShapeMismatch, message, "reshape it");
  for (auto [size, wanted] : llvm::zip(llvm::reverse(value.shape()), llvm::reverse(shape)))
    if (size != 1)
      emitter.agree(size, wanted, message,
                    "matched from the last axis, its sizes must be equal or 1");
  return emitter.broadcast(value, shape);
}

/// Gives the value as stored.
Operand store(Emitter &emitter, row::TensorAttr tensor, const Picked &picked, const Part &part,
              const Operand &value, bool fills = false) {
  Shape shape = joined(picked.shape, part.kept);
  Operand whole =
      emitter.reshape(broadcastTo(emitter, value, joined(picked.shape, part.seen)), shape);

  llvm::SmallVector<mlir::Value> ids;
  for (const Operand &id : picked.ids)
    ids.push_back((ids.empty() ? padAll(emitter, id, Operand::ofInteger(-1)) : id).value);
  llvm::SmallVector<mlir::Attribute> starts, lengths;
  for (const Span &span : part.spans) {
    starts.push_back(emitter.lengthOf(span.start));
    lengths.push_back(emitter.lengthOf(span.length));
  }
  auto unlessWhole = [&](llvm::ArrayRef<mlir::Attribute> sizes) {
    return part.isWhole ? nullptr : emitter.builder.getArrayAttr(sizes);
  };
  return emitter.create<row::StoreOp>(shape, value.kind, tensor, whole.value, ids,
                                      unlessWhole(starts), unlessWhole(lengths), fills,
                                      mlir::IntegerAttr());
}

/// `old`, with `value` in those spans of its axes from `axis` on.
Operand splice(Emitter &emitter, const Operand &old, const Operand &value,
               llvm::ArrayRef<Span> spans, size_t axis = 0) {
  if (axis == spans.size())
    return value;
  const auto &[start, length] = spans[axis];
  Size end = start + length;
  return join(emitter,
              {slice(emitter, old, axis, 0, start),
               splice(emitter, slice(emitter, old, axis, start, length), value, spans, axis + 1),
               slice(emitter, old, axis, end, old.shape()[axis] - end)},
              axis);
}

void storeSlice(Emitter &emitter, Binding &target, llvm::ArrayRef<Selector> selectors,
                const Operand &value) {
  Part part(emitter, target, target.shape, selectors);
  Operand stored = store(emitter, target.tensor, {}, part, value);

  for (llvm::ArrayRef<Span> earlier : target.parts) {
    Size areApart;
    for (auto [a, b] : llvm::zip(earlier, part.spans))
      areApart = either(areApart, either(either(atLeast(b.start, a.start + a.length),
                                                atLeast(a.start, b.start + b.length)),
                                         atLeast(0, a.length * b.length)));
    emitter.expect(
        areApart, Problem::Output,
        [&] {
          return fmt::format("two parts of '{}' that are assigned overlap",
                             target.tensor.getName().str());
        },
        "assign each element at most once");
  }
  target.parts.push_back(part.spans);
  target.operand = splice(emitter, target.operand, stored, part.spans);
}

void storeInTable(Emitter &emitter, Binding &target, llvm::ArrayRef<Selector> selectors,
                  const Operand &value) {
  Operand &table = target.operand;
  table.isWritten = true;
  if (!selectors.front().item.isSlice) {
    Picked picked = pickFrom(emitter, table, selectors);
    Part part(emitter, target, llvm::ArrayRef(table.axes).drop_front(picked.ids.size() - 1),
              selectors.drop_front(picked.ids.size()));
    store(emitter, target.tensor, picked, part, value);
    return;
  }
  std::string name = target.tensor.getName().str();
  if (!llvm::all_of(selectors, std::mem_fn(&Selector::takesAll)))
    emitter.fail(Problem::Table, "a table's rows are picked by an index, or filled whole",
                 fmt::format("write {0}[ids] = ... or {0}[:] = ...", name));
  if (std::exchange(target.isFilled, true))
    emitter.fail(Problem::Output, fmt::format("the table '{}' is filled twice", name),
                 "keep one of them");
  store(emitter, target.tensor, {}, Part(emitter, target, table.axes, selectors.drop_front()),
        value, true);
}

} // namespace

void storePart(Emitter &emitter, Binding &target, llvm::ArrayRef<Selector> selectors,
               const Operand &value) {
  (target.operand.form == Operand::Form::Table ? storeInTable : storeSlice)(emitter, target,
                                                                            selectors, value);
}

} // namespace kgen::frontend
