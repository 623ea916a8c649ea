#include "tools/judge/Interpreter.h"

#include "tools/judge/TokenInterpreter.h"

namespace kgen {

TensorMap interpret(row::KernelOp kernel, const KernelInputs &inputs, OutputPrecision precision) {
  interpreter::TokenInterpreter exact(kernel, inputs);
  TensorMap outputs;
  for (row::TensorAttr tensor : kernel.getDeclarations()) {
    ElementType type = elementTypeOf(tensor.getStorage());
    if (precision == OutputPrecision::Unrounded && isFloat(type))
      type = ElementType::F64;
    if (tensor.isWritten())
      outputs.emplace(tensor.getName().str(), HostTensor(type, fullShape(tensor, inputs.tokens)));
  }
  interpreter::Elements scratch;
  for (int64_t token = 0; token < inputs.tokens; ++token) {
    interpreter::TokenResult result = exact.run(token);
    for (const auto &[tensor, values] : result.exact)
      interpreter::write(values.all(scratch), outputs.at(tensor.getName().str()).rows(token, 1));
  }
  return outputs;
}

} // namespace kgen
