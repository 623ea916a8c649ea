// Computes a call's sizes from its parameters, and chooses the case that serves them.
#include "runtime/core/Sizes.h"

using namespace kgen::runtime;

namespace {

/// The compiler has bounded every step for parameters in range. Others must only not trap.
int64_t applyStep(kgen_operation operation, int64_t a, int64_t b) {
  if (a == KGEN_UNSET || b == KGEN_UNSET)
    return KGEN_UNSET;
  if (operation == KGEN_STEP_ADD)
    return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
  if (operation == KGEN_STEP_MULTIPLY)
    return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
  if (operation == KGEN_STEP_AT_LEAST)
    return a >= b;
  if (b == 0)
    return 0;
  int64_t quotient = a / b - (a % b != 0 && (a < 0) != (b < 0));
  return operation == KGEN_STEP_DIVIDE ? quotient : a - quotient * b;
}

void addValue(Message &message, const kgen_parameter &parameter, int64_t value) {
  message.add("%s = ", parameter.name);
  if (parameter.kind == KGEN_PARAMETER_FLOAT)
    message.add("%g", readAt<double>(&value, 0));
  else if (parameter.kind == KGEN_PARAMETER_TYPE && value >= 0 && value <= KGEN_U32)
    message.add("%s", kgen_type_name(static_cast<kgen_type>(value)));
  else
    message.add("%" PRId64, value);
}

Message valuesOf(const Sizes &sizes) {
  Message message;
  for (int32_t i = 0; i < sizes.family->parameter_count; ++i) {
    if (sizes.parameter(i) == KGEN_UNSET)
      continue;
    message.add("%s", *message.text ? ", " : "");
    addValue(message, sizes.family->parameters[i], sizes.parameter(i));
  }
  return message;
}

kgen_status refuseParameter(const Sizes &sizes, int32_t index) {
  const kgen_kernel &kernel = sizes.kernel;
  const kgen_parameter &parameter = sizes.family->parameters[index];
  if (sizes.parameter(index) == KGEN_UNSET)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "%s: the parameter %s is not set. It was built for %s",
                     kernel.symbol, parameter.name, parameter.built);
  Message what;
  addValue(what, parameter, sizes.parameter(index));
  if (parameter.tensor >= 0)
    what.add(", %s of '%s',", parameter.kind == KGEN_PARAMETER_TYPE ? "the type" : "in the shape",
             kernel.tensors[parameter.tensor].name);
  return kgen_fail(KGEN_ERROR_ARGUMENT, "%s: %s was not built. It was built for %s = %s",
                   kernel.symbol, what.text, parameter.name, parameter.built);
}

kgen_status explainNoCase(const kgen_kernel &kernel, const void *args) {
  Cases cases(kernel);
  // The last case that has these values asks the least of them.
  for (int32_t i = cases.count() - 1; i >= 0; --i)
    if (Sizes sizes(cases[i], args); !sizes.firstOutside(true))
      return sizes.check();
  Sizes first(cases[0], args);
  for (int32_t index = 0; index < first.family->parameter_count; ++index) {
    bool isBuilt = false;
    for (int32_t i = 0; i < cases.count(); ++i) {
      const kgen_parameter &parameter = kgen_family_of(&cases[i])->parameters[index];
      isBuilt |=
          first.parameter(index) >= parameter.least && first.parameter(index) <= parameter.most;
    }
    if (!isBuilt)
      return refuseParameter(first, index);
  }
  Message built;
  built.addBuilt(*first.family);
  return kgen_fail(KGEN_ERROR_ARGUMENT,
                   "%s: the combination %s fails a requirement. It was built for %s", kernel.symbol,
                   valuesOf(first).text, built.text);
}

} // namespace

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {

KGEN_WEAK void Sizes::read(const void *args) {
  for (int32_t i = 0; i < family->parameter_count; ++i)
    parameters[i] = args ? readAt<int64_t>(args, family->parameters[i].offset) : KGEN_UNSET;
  evaluate();
}

KGEN_WEAK void Sizes::setParameter(int32_t index, int64_t value) {
  parameters[index] = value;
  evaluate();
}

KGEN_WEAK void Sizes::evaluate() {
  for (int32_t i = 0; i < family->step_count; ++i) {
    const kgen_step &step = family->steps[i];
    values[i] = step.operation == KGEN_STEP_CONSTANT ? step.first
                : step.operation == KGEN_STEP_PARAMETER
                    ? parameters[step.first]
                    : applyStep(step.operation, values[step.first], values[step.second]);
  }
}

KGEN_WEAK const kgen_parameter *Sizes::firstOutside(bool needsAll) const {
  for (int32_t i = 0; i < family->parameter_count; ++i) {
    const kgen_parameter &parameter = family->parameters[i];
    if (parameters[i] == KGEN_UNSET
            ? needsAll
            : parameters[i] < parameter.least || parameters[i] > parameter.most)
      return &parameter;
  }
  return nullptr;
}

KGEN_WEAK const kgen_check *Sizes::firstFailed() const {
  for (const kgen_check &each : items(family->checks, family->check_count))
    if (values[each.step] == 0)
      return &each;
  return nullptr;
}

KGEN_WEAK kgen_status Sizes::check(bool needsAll) const {
  if (!family)
    return KGEN_OK;
  if (const kgen_parameter *outside = firstOutside(needsAll))
    return refuseParameter(*this, static_cast<int32_t>(outside - family->parameters));
  if (const kgen_check *failed = firstFailed())
    return kgen_fail(KGEN_ERROR_ARGUMENT, "%s: %s (here %s)", kernel.symbol, failed->message,
                     valuesOf(*this).text);
  return KGEN_OK;
}

} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime

KGEN_WEAK kgen_status kgen_select(const kgen_kernel *kernel, const void *args,
                                  const kgen_kernel **chosen) {
  if (!kernel || !args || !chosen)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "kgen_select: a null pointer");
  Cases cases(*kernel);
  for (int32_t i = 0; i < cases.count(); ++i) {
    if (Sizes(cases[i], args).fit()) {
      *chosen = &cases[i];
      return KGEN_OK;
    }
  }
  return explainNoCase(*kernel, args);
}

KGEN_WEAK kgen_status kgen_shape(const kgen_kernel *kernel, int32_t tensor, const void *args,
                                 kgen_tensor_query *shape) {
  KGEN_TRY(kgen_select(kernel, args, &kernel));
  if (!shape || tensor < 0 || tensor >= kernel->tensor_count)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "%s: there is no tensor %d, or `shape` is null",
                     kernel->symbol, tensor);
  const kgen_tensor &declared = kernel->tensors[tensor];
  Sizes sizes(*kernel, args);
  *shape = {declared.name, declared.type, declared.rank, {}};
  for (int32_t axis = 0; axis < declared.rank; ++axis)
    shape->shape[axis] = sizes.length(declared, axis);
  return KGEN_OK;
}
