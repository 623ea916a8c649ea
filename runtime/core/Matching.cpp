// Whether a kernel takes tensors of some types and shapes, and with which parameters.
#include "runtime/core/Sizes.h"

using namespace kgen::runtime;

namespace {

struct Queries {
  const kgen_tensor_query *first;
  size_t count;

  const kgen_tensor_query *find(const kgen_tensor &tensor) const {
    for (size_t i = 0; i < count; ++i)
      if (std::strcmp(first[i].name, tensor.name) == 0)
        return &first[i];
    return nullptr;
  }
};

const kgen_tensor *tensorNamed(const kgen_kernel &kernel, const char *name) {
  for (const kgen_tensor &tensor : items(kernel.tensors, kernel.tensor_count))
    if (std::strcmp(tensor.name, name) == 0)
      return &tensor;
  return nullptr;
}

kgen_status checkQueries(const kgen_kernel &kernel, Queries queries) {
  if (!queries.first && queries.count != 0)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "%s: `tensors` is null", kernel.symbol);
  for (size_t i = 0; i < queries.count; ++i) {
    const kgen_tensor_query &query = queries.first[i];
    if (!query.name || query.rank < 0 || query.rank > 4)
      return kgen_fail(KGEN_ERROR_ARGUMENT, "%s: a query needs a name, and a rank from 0 to 4",
                       kernel.symbol);
    if (!tensorNamed(kernel, query.name))
      return kgen_fail(KGEN_ERROR_UNAVAILABLE, "%s has no tensor '%s'", kernel.symbol, query.name);
  }
  return KGEN_OK;
}

/// Sets the least value that makes its axis long enough. That axis rises with it.
void solve(Sizes &sizes, int32_t index, Queries queries) {
  const kgen_parameter &parameter = sizes.family->parameters[index];
  int64_t low = parameter.least, high = parameter.most;
  if (low < high) {
    const kgen_tensor *tensor =
        parameter.tensor < 0 ? nullptr : &sizes.kernel.tensors[parameter.tensor];
    const kgen_tensor_query *query = tensor ? queries.find(*tensor) : nullptr;
    if (!query || query->rank != tensor->rank)
      return;
    auto lengthAt = [&](int64_t value) {
      sizes.setParameter(index, value);
      return sizes.length(*tensor, parameter.axis);
    };
    int64_t wanted = query->shape[parameter.axis];
    // Most axes are the parameter itself.
    if (wanted >= low && wanted <= high && lengthAt(wanted) == wanted && sizes.fit(false))
      return;
    if (lengthAt(low) == KGEN_UNSET)
      low = high = KGEN_UNSET;
    while (low < high) {
      int64_t middle = low + (high - low) / 2;
      if (lengthAt(middle) < wanted)
        low = middle + 1;
      else
        high = middle;
    }
  }
  sizes.setParameter(index, low);
}

void solveAll(Sizes &sizes, Queries queries) {
  int32_t count = sizes.family ? sizes.family->parameter_count : 0;
  for (int32_t order = 0; order <= count; ++order)
    for (int32_t i = 0; i < count; ++i)
      if (sizes.family->parameters[i].order == order && sizes.parameter(i) == KGEN_UNSET)
        solve(sizes, i, queries);
}

bool hasShape(const Sizes &sizes, const kgen_tensor &tensor, const kgen_tensor_query &query) {
  bool same = tensor.rank == query.rank;
  for (int32_t axis = 0; same && axis < tensor.rank; ++axis) {
    int64_t length = sizes.length(tensor, axis), given = query.shape[axis];
    same = length == KGEN_UNSET ? given > 0 && given <= tensor.shape[axis] : given == length;
  }
  return same;
}

/// How many of the queries' types and shapes fit, up to the first that does not.
size_t progressOf(const Sizes &sizes, Queries queries) {
  for (size_t i = 0; i < queries.count; ++i) {
    const kgen_tensor &tensor = *tensorNamed(sizes.kernel, queries.first[i].name);
    if (tensor.type != queries.first[i].type)
      return 2 * i;
    if (!hasShape(sizes, tensor, queries.first[i]))
      return 2 * i + 1;
  }
  return 2 * queries.count;
}

template <class LengthOf>
Message shapeText(kgen_type type, int32_t rank, LengthOf lengthOf) {
  Message message;
  message.add("%s[", kgen_type_name(type));
  for (int32_t axis = 0; axis < rank; ++axis) {
    message.add("%s", axis ? ", " : "");
    message.add(lengthOf(axis) == KGEN_UNSET ? "?" : "%" PRId64, lengthOf(axis));
  }
  message.add("%s", "]");
  return message;
}

kgen_status explainMismatch(const Sizes &sizes, Queries queries) {
  const kgen_kernel &kernel = sizes.kernel;
  size_t place = progressOf(sizes, queries) / 2;
  if (place == queries.count || (sizes.family && sizes.firstOutside(false)))
    return sizes.check(false);
  const kgen_tensor_query &query = queries.first[place];
  const kgen_tensor &tensor = *tensorNamed(kernel, query.name);
  Message given =
      shapeText(query.type, query.rank, [&](int32_t axis) { return query.shape[axis]; });
  Message needed =
      shapeText(tensor.type, tensor.rank, [&](int32_t axis) { return sizes.length(tensor, axis); });
  if (!sizes.family || sizes.family->parameter_count == 0)
    return kgen_fail(KGEN_ERROR_UNAVAILABLE, "%s: '%s' was built as %s, not %s", kernel.symbol,
                     tensor.name, needed.text, given.text);
  Message built;
  built.addBuilt(*sizes.family);
  return kgen_fail(KGEN_ERROR_UNAVAILABLE,
                   "%s: '%s' is %s, but the nearest that fits is %s. It was built for %s",
                   kernel.symbol, tensor.name, given.text, needed.text, built.text);
}

/// `args` may be null.
kgen_status match(const kgen_kernel &kernel, Queries queries, void *args,
                  const kgen_kernel **chosen) {
  KGEN_TRY(checkQueries(kernel, queries));
  Cases cases(kernel);
  int32_t nearest = 0;
  size_t furthest = 0;
  for (int32_t i = 0; i < cases.count(); ++i) {
    Sizes sizes(cases[i], args);
    solveAll(sizes, queries);
    bool isOutside = sizes.family && sizes.firstOutside(false);
    size_t progress = isOutside ? 0 : 1 + progressOf(sizes, queries);
    if (progress > 2 * queries.count && sizes.fit(false)) {
      for (int32_t p = 0; args && sizes.family && p < sizes.family->parameter_count; ++p)
        writeAt(args, sizes.family->parameters[p].offset, sizes.parameter(p));
      *chosen = &cases[i];
      return KGEN_OK;
    }
    if (progress >= furthest) {
      furthest = progress;
      nearest = i;
    }
  }
  Sizes sizes(cases[nearest], args);
  solveAll(sizes, queries);
  return explainMismatch(sizes, queries);
}

} // namespace

KGEN_WEAK kgen_status kgen_infer(const kgen_kernel *kernel, const kgen_tensor_query *tensors,
                                 size_t tensor_count, void *args, const kgen_kernel **chosen) {
  if (!kernel || !args || !chosen)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "kgen_infer: a null pointer");
  return match(*kernel, {tensors, tensor_count}, args, chosen);
}

KGEN_WEAK kgen_status kgen_accepts(const kgen_kernel *kernel, kgen_target target,
                                   const kgen_tensor_query *tensors, size_t tensor_count) {
  KGEN_TRY(checkBuiltFor(kernel, target));
  KGEN_TRY(checkQueries(*kernel, {tensors, tensor_count}));
  return match(*kernel, {tensors, tensor_count}, nullptr, &kernel) ? KGEN_ERROR_UNAVAILABLE
                                                                   : KGEN_OK;
}

KGEN_WEAK const kgen_kernel *kgen_find(const kgen_kernel *const *kernels, size_t kernel_count,
                                       kgen_target target, const kgen_tensor_query *tensors,
                                       size_t tensor_count) {
  for (size_t i = 0; kernels && i < kernel_count; ++i)
    if (kgen_accepts(kernels[i], target, tensors, tensor_count) == KGEN_OK)
      return kernels[i];
  return nullptr;
}

KGEN_FIRST_NAME(kgen_accepts);
KGEN_FIRST_NAME(kgen_find);
