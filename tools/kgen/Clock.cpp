#include "tools/kgen/Clock.h"

#include "compiler/import/PythonJson.h"
#include "compiler/support/Error.h"
#include "compiler/support/Files.h"
#include "tools/kgen/Session.h"

#include <fmt/format.h>

namespace kgen {

Clock deviceClock(double secondsToMeasure) {
  return [=](row::KernelOp, Executor &executor, const KernelInputs &inputs) {
    return executor.microseconds(inputs, {}, secondsToMeasure);
  };
}

Clock fileClock(const std::string &path) {
  return [path, kernels = import::parseJsonObject(readFile(path), path)](
             row::KernelOp kernel, Executor &executor, const KernelInputs &inputs) {
    executor.run(inputs);
    const std::string &schedule = executor.variant().plans[*executor.lastPlan()].schedule;
    const llvm::json::Object *schedules = kernels.getObject(signatureOf(kernel));
    const llvm::json::Object *times = schedules ? schedules->getObject(schedule) : nullptr;
    double time = times ? times->getNumber(std::to_string(inputs.tokens)).value_or(0) : 0;
    if (time <= 0)
      throw InputError(fmt::format(R"('{}' has no positive time at "{}", "{}", "{}")", path,
                                   signatureOf(kernel), schedule, inputs.tokens));
    return time;
  };
}

} // namespace kgen
