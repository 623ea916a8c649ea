#include "tools/judge/Interpreter.h"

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

} // namespace kgen
