#include "tools/kgen/Runner.h"

#include "tools/judge/Interpreter.h"

namespace kgen {

Runner::Runner(const Session &session, const Instance &instance, const std::string &target,
               const MachineOptions &machine)
    : kernel(instance.fixed) {
  if (target == interpreterName)
    return;
  TargetDevice device = machine.open(*targetNamed(target));
  compiled = session.compile(instance.built, device.info().target);
  executor.emplace(compiled, device, session.forcedVariant());
}

TensorMap Runner::run(const KernelInputs &inputs) {
  return executor ? executor->run(inputs) : interpret(kernel, inputs);
}

} // namespace kgen
