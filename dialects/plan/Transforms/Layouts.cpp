#include "dialects/plan/Transforms/Layouts.h"

using namespace mlir;

namespace kgen::plan {

int64_t naturalVector(ArrayRef<row::TensorAttr> tensors, TargetAttr target) {
  bool hasShortElements = llvm::any_of(tensors, [](row::TensorAttr tensor) {
    return tensor.getExtent() == row::Extent::PerToken && tensor.getElementCount() >= 64 &&
           row::byteWidth(tensor.getStorage()) < 4;
  });
  return std::max<int64_t>(target.getLaneBytes() / (hasShortElements ? 2 : 4), 1);
}

int64_t fitVector(int64_t vector, int64_t length, int64_t total, int64_t lanes) {
  while (vector > 1 && (length % vector != 0 || vector * lanes >= 2 * total))
    vector /= 2;
  return vector;
}

int64_t rowsSweptTogether(ArrayRef<int64_t> shape, int64_t most) {
  if (shape.empty())
    return 1;
  int64_t rows = llvm::product_of(shape.drop_back());
  return rows <= most && shape.back() >= 256 ? rows : 1;
}

row::SizeAttr liveRowsOf(LayoutAttr layout, ArrayRef<row::Bound> bounds) {
  Axis rows = layout.getRows();
  int64_t length = layout.getColumns().length;
  row::SizeAttr live = row::liveOf(bounds, rows.length * length);
  bool countsRows =
      live && rows.turns > 1 && rows.registers == 1 && live.getMultiple() % length == 0;
  return countsRows ? live.scaled(1, length) : nullptr;
}

Value convert(ImplicitLocOpBuilder &b, Value value, Attribute encoding) {
  return ConvertOp::create(b, row::typeOf(value).cloneWithEncoding(encoding), value);
}

Value localBuffer(ImplicitLocOpBuilder &b, Type element, int64_t rows, int64_t columns,
                  int64_t pitch) {
  auto type = MemRefType::get({rows, columns}, element,
                              StridedLayoutAttr::get(b.getContext(), 0, {pitch, 1}),
                              MemoryAttr::get(b.getContext(), std::nullopt));
  return BufferOp::create(b, type, rows * pitch * element.getIntOrFloatBitWidth() / 8);
}

} // namespace kgen::plan
