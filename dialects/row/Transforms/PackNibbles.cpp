// f4e2m1 has the magnitudes 0, 0.5, 1, 1.5, 2, 3, 4 and 6, and then a sign bit.
#include "dialects/row/Transforms/Graph.h"
#include "dialects/row/Transforms/Passes.h"

using namespace mlir;

namespace kgen::row {

#define GEN_PASS_DEF_PACKNIBBLES
#include "dialects/row/Transforms/Passes.h.inc"

namespace {

class Codec : public GraphBuilder {
public:
  using GraphBuilder::GraphBuilder;

  Value encode(Value x) {
    Value magnitude = map(Fn::Abs, x);
    // The code is the least of three lines through the magnitudes. A sum this large rounds to a
    // whole number, and has that in its low bits.
    constexpr double large = 0x1.8p23;
    auto line = [&](double slope, double start) {
      return with(Fn::Add, with(Fn::Mul, magnitude, slope), large + start);
    };
    Value least = map(Fn::Minimum, {map(Fn::Minimum, {line(2, 0), line(1, 2)}), line(0.5, 4)});
    // NaN fails the comparison, and so becomes 6.
    Value code = below(magnitude, 6, least, like(x, large + 7));
    return map(Fn::Or, {with(Fn::And, map(Fn::Bits, code), 7),
                        with(Fn::And, with(Fn::Shr, map(Fn::Bits, x), 28), 8)});
  }

  Value decode(Value code) {
    Value low = map(Fn::ToFloat, with(Fn::And, code, 7));
    Value magnitude =
        below(low, 4, with(Fn::Mul, low, 0.5), below(low, 7, with(Fn::Sub, low, 2), like(low, 6)));
    return below(code, 8, magnitude, map(Fn::Neg, magnitude));
  }

  /// The values of `bytes`, whose last axis doubles. A missing byte is -1, and gives zeros.
  Value unpack(Value bytes) {
    Shape pairs(shapeOf(bytes));
    pairs.push_back(2);
    Value both = stretchOver(with(Fn::Maximum, bytes, 0), pairs);
    Value shifts = with(Fn::Mul, positions(pairs, std::ssize(pairs) - 1), 4);
    return decode(with(Fn::And, map(Fn::Shr, {both, shifts}), 15));
  }

  /// Any other length is even. An empty axis has one place, which is padding.
  static bool isEmpty(ArrayRef<int64_t> shape) { return shape.back() == 1; }

  Value pack(Value x) {
    Shape shape = halved(shapeOf(x)), strides = denseStrides(shapeOf(x));
    strides.back() = 2;
    Value codes = encode(x);
    return map(Fn::Or,
               {view(codes, shape, strides),
                with(Fn::Shl, view(codes, shape, strides, isEmpty(shapeOf(x)) ? 0 : 1), 4)});
  }

  static Shape halved(ArrayRef<int64_t> shape) {
    Shape result(shape);
    result.back() = llvm::divideCeilSigned(result.back(), 2);
    return result;
  }

  ArrayAttr halved(ArrayAttr sizes) {
    if (!sizes)
      return sizes;
    SmallVector<Attribute> result(sizes.getValue());
    result.back() = cast<SizeAttr>(result.back()).scaled(1, 2);
    return getArrayAttr(result);
  }

private:
  Value like(Value x, double number) { return full(shapeOf(x), kindOf(x), number); }
  Value with(Fn fn, Value x, double number) { return map(fn, {x, like(x, number)}); }
  Value below(Value x, double bound, Value then, Value otherwise) {
    return map(Fn::Where, {with(Fn::Lt, x, bound), then, otherwise});
  }
};

void rewrite(Operation *op) {
  if (auto round = dyn_cast<RoundOp>(op); round && round.getStorage() == Storage::F4E2M1) {
    Codec b(op);
    return b.replaceWith(b.decode(b.encode(round.getInput())));
  }
  auto tensor = op->getAttrOfType<TensorAttr>("tensor");
  if (!tensor || tensor.getStorage() != Storage::F4E2M1)
    return;
  Codec b(op);
  if (auto store = dyn_cast<StoreOp>(op)) {
    Value bytes = b.pack(store.getValue());
    StoreOp::create(b, bytes.getType(), tensor.inBytes(), bytes, store.getIds(),
                    b.halved(store.getStartsAttr()), b.halved(store.getLengthsAttr()),
                    store.getFills(), store.getPiecesAttr());
    return op->erase();
  }
  op->setAttr("tensor", tensor.inBytes());
  if (!isa<LoadOp, LookupOp>(op))
    return;
  Value bytes = b.clone(*op)->getResult(0);
  bytes.setType(RankedTensorType::get(Codec::halved(shapeOf(bytes)), b.getI64Type()));
  Value values = b.unpack(bytes);
  Shape shape(shapeOf(op->getResult(0))), strides = denseStrides(shapeOf(values));
  b.replaceWith(Codec::isEmpty(shape) ? b.view(values, shape, ArrayRef(strides).drop_back())
                                      : values);
}

struct PackNibbles : impl::PackNibblesBase<PackNibbles> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk(rewrite);
    getOperation().walk([](KernelOp kernel) {
      auto tensors = llvm::map_to_vector(
          kernel.getDeclarations(), [](TensorAttr each) -> Attribute { return each.inBytes(); });
      kernel.setTensorsAttr(ArrayAttr::get(kernel.getContext(), tensors));
    });
  }
};

} // namespace
} // namespace kgen::row
