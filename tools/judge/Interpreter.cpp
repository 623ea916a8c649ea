#include "tools/judge/Interpreter.h"

#include "dialects/row/IR/TokenDependence.h"
#include "tools/judge/TokenInterpreter.h"

namespace kgen {

TensorMap interpret(row::KernelOp kernel, const KernelInputs &inputs, OutputPrecision precision) {
  interpreter::TokenInterpreter exact(kernel, inputs);
  TensorMap outputs = allocateOutputs(kernel, inputs);
  for (HostTensor &output : llvm::make_second_range(outputs))
    if (precision == OutputPrecision::Unrounded && isFloat(output.type()))
      output = output.convertedTo(ElementType::F64);
  auto outputOf = [&](row::TensorAttr tensor) { return outputs.at(tensor.getName().str()); };
  interpreter::Elements scratch;
  for (int64_t token = 0; token < std::max<int64_t>(inputs.tokens, 1); ++token) {
    interpreter::TokenResult result = exact.run(token);
    for (const auto &[tensor, values] : result.fills)
      for (int64_t row = 0; token == 0 && row < outputOf(tensor).shape().front(); ++row)
        interpreter::write(values.all(scratch), outputOf(tensor).rows(row, 1));
    for (const auto &[tensor, values] : result.exact)
      if (tensor.getExtent() == row::Extent::Shared)
        interpreter::write(values.all(scratch), outputOf(tensor));
      else if (token < inputs.tokens)
        interpreter::write(values.all(scratch), outputOf(tensor).rows(token, 1));
    for (const interpreter::Access &access : result.writes) {
      HostTensor table = outputOf(access.tensor);
      for (auto [position, value] : llvm::zip_equal(access.positions, access.values.all(scratch)))
        if (position >= 0 && token < inputs.tokens)
          isFloat(table.type()) ? table.setFloat(position, value.real)
                                : table.setInteger(position, value.integer);
    }
  }
  return outputs;
}

TensorMap interpretMarked(row::KernelOp kernel, const KernelInputs &inputs) {
  interpreter::TokenInterpreter exact(kernel, inputs);
  llvm::DenseSet<mlir::Value> perToken = row::findPerTokenValues(kernel, false);
  TensorMap found;
  interpreter::Elements scratch;
  for (int64_t token = 0; token < std::max<int64_t>(inputs.tokens, 1); ++token) {
    exact.run(token);
    for (const auto &[op, values] : exact.marked) {
      mlir::Value value = op->getResult(0);
      std::vector<int64_t> shape = row::shapeOf(value).vec();
      if (perToken.contains(value))
        shape.insert(shape.begin(), inputs.tokens);
      mlir::Type kind = row::kindOf(value);
      ElementType type = kind.isF32()        ? ElementType::F64
                         : kind.isInteger(1) ? ElementType::Bool
                                             : ElementType::I64;
      HostTensor &all =
          found
              .try_emplace(op->getAttrOfType<mlir::StringAttr>(row::markAttribute).str(), type,
                           shape)
              .first->second;
      if (!perToken.contains(value))
        interpreter::write(values.all(scratch), all);
      else if (token < inputs.tokens)
        interpreter::write(values.all(scratch), all.rows(token, 1));
    }
  }
  return found;
}

} // namespace kgen
