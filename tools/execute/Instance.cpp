#include "tools/execute/Instance.h"

#include "compiler/support/Error.h"
#include "runtime/core/Internal.h"
#include "tools/execute/Family.h"

#include <fmt/ranges.h>

namespace kgen {
namespace {

/// Reads a call's parameters off the tensors of a file.
class Inference {
public:
  Inference(const Family &family, const TensorFile &file)
      : family(family), file(file), args(family.newArguments()) {
    for (const kgen_parameter &parameter : family.parameters())
      if (auto given = file.tensors.find(parameter.name); given != file.tensors.end())
        runtime::writeAt(args.data(), parameter.offset, valueOf(parameter, given->second));
  }

  /// Outputs, as in a golden file, may show what no input does. But they may be of a wider type.
  std::pair<size_t, RangeValues> run(bool convertsExactly) {
    for (bool mindsTypes : {true, false}) {
      for (bool mindsOutputs : {true, false})
        if (auto found = firstFit(mindsTypes, mindsOutputs))
          return *found;
      if (!convertsExactly)
        break;
    }
    std::vector<kgen_tensor_query> queries = queriesFor(0, true, false);
    const kgen_kernel *chosen = nullptr;
    kgen_infer(&family.kernel(), queries.data(), queries.size(), args.data(), &chosen);
    throw InputError(fmt::format("{}: {}", file.name, kgen_last_error()));
  }

private:
  int64_t valueOf(const kgen_parameter &parameter, const HostTensor &given) const {
    if (parameter.kind == KGEN_PARAMETER_TYPE)
      return static_cast<int64_t>(given.type());
    bool isReal = parameter.kind == KGEN_PARAMETER_FLOAT;
    if (given.size() != 1 || (!isReal && isFloat(given.type())))
      throw InputError(fmt::format("{}: '{}' is a parameter, and so must be one {}, not {}",
                                   file.name, parameter.name, isReal ? "number" : "integer",
                                   given.describe()));
    if (!isReal)
      return given.getInteger(0);
    // Frameworks save a float in 32 bits.
    for (size_t number = 0; number < family.cases.size(); ++number) {
      int64_t bits =
          family.caseAt(number).parameters[&parameter - family.parameters().data()].least;
      if (roundTo(isFloat(given.type()) ? given.type() : ElementType::F64,
                  std::bit_cast<double>(bits)) == given.getFloat(0))
        return bits;
    }
    return std::bit_cast<int64_t>(given.getFloat(0));
  }

  std::vector<kgen_tensor_query> queriesFor(size_t number, bool mindsTypes,
                                            bool mindsOutputs) const {
    std::vector<kgen_tensor_query> queries;
    const kgen_kernel &kernel = family.caseAt(number).kernel;
    for (const kgen_tensor &tensor : llvm::ArrayRef(kernel.tensors, kernel.tensor_count)) {
      auto given = file.tensors.find(tensor.name);
      if (given == file.tensors.end() || tensor.extent == KGEN_SCALAR ||
          (tensor.role == KGEN_OUT && !mindsOutputs))
        continue;
      llvm::ArrayRef<int64_t> shape = given->second.shape();
      shape = shape.drop_front(std::min<size_t>(tensor.extent != KGEN_SHARED, shape.size()));
      if (shape.size() > 4)
        throw InputError(fmt::format("{}: tensor '{}' is {}, which {} does not take", file.name,
                                     tensor.name, given->second.describe(), kernel.name));
      kgen_tensor_query &query = queries.emplace_back(
          kgen_tensor_query{tensor.name,
                            mindsTypes ? static_cast<kgen_type>(given->second.type()) : tensor.type,
                            int32_t(shape.size()),
                            {}});
      llvm::copy(shape, query.shape);
      if (query.type == KGEN_F4E2M1 && !shape.empty())
        query.shape[shape.size() - 1] /= 2;
    }
    return queries;
  }

  std::optional<std::pair<size_t, RangeValues>> firstFit(bool mindsTypes, bool mindsOutputs) const {
    std::vector<std::pair<size_t, std::vector<std::byte>>> fits;
    for (size_t number = 0; number < family.cases.size(); ++number) {
      std::vector<kgen_tensor_query> queries = queriesFor(number, mindsTypes, mindsOutputs);
      std::vector<std::byte> set = args;
      const kgen_kernel *chosen = nullptr;
      if (kgen_infer(&family.caseAt(number).kernel, queries.data(), queries.size(), set.data(),
                     &chosen) == KGEN_OK)
        fits.emplace_back(number, std::move(set));
    }
    if (fits.empty())
      return std::nullopt;
    RangeValues values;
    for (const kgen_parameter &parameter : family.parameters()) {
      auto valueIn = [&](const auto &fit) {
        return runtime::readAt<int64_t>(fit.second.data(), parameter.offset);
      };
      int64_t value = values[parameter.name] = valueIn(fits.front());
      if (parameter.tensor >= 0 && value == KGEN_UNSET)
        throw InputError(fmt::format("{}: tensor '{}' is missing", file.name,
                                     family.kernel().tensors[parameter.tensor].name));
      if (parameter.tensor < 0 &&
          (value == KGEN_UNSET || !llvm::all_equal(llvm::map_to_vector(fits, valueIn))))
        throw InputError(fmt::format("{0}: no tensor shows the parameter {1}, which is {2}. Add a "
                                     "scalar '{1}'{3} to the file, or fix it with -D",
                                     file.name, parameter.name, parameter.built,
                                     parameter.kind == KGEN_PARAMETER_TYPE ? " of that type" : ""));
    }
    return std::pair(fits.front().first, values);
  }

  const Family &family;
  const TensorFile &file;
  std::vector<std::byte> args;
};

} // namespace

Instance::Instance(const Spec &spec, row::KernelOp built, RangeValues given)
    : built(built), fixed(built) {
  if (!built.getMember())
    return;
  bool hasRange = false;
  for (auto parameter : built.getMemberAttr().getParameters().getAsRange<row::ParameterAttr>()) {
    std::string name = parameter.getName().str();
    if (built.getParameters().getAs<mlir::StringAttr>(name).getValue().contains("..")) {
      values[name] =
          parameter.getLeast() == parameter.getMost() ? parameter.getLeast() : given.at(name);
      hasRange = true;
    }
  }
  if (hasRange) {
    owner = std::make_shared<Spec>(spec.fix(built, values));
    fixed = owner->kernels().front();
  }
}

KernelInputs Instance::generate(int64_t tokens, uint64_t seed, InputStyle style) const {
  KernelInputs inputs = generateInputs(fixed, tokens, seed, style);
  inputs.sizes = values;
  return inputs;
}

KernelInputs Instance::bind(const TensorFile &file, const BindOptions &options) const {
  KernelInputs inputs = bindInputs(fixed, file, options);
  inputs.sizes = values;
  return inputs;
}

TensorMap Instance::unshownParameters() const {
  TensorMap scalars;
  row::CaseAttr member = row::KernelOp(built).getMemberAttr();
  if (!member)
    return scalars;
  for (auto parameter : member.getParameters().getAsRange<row::ParameterAttr>()) {
    if (parameter.getTensor() >= 0)
      continue;
    std::string name = parameter.getName().str();
    int64_t value = values.contains(name) ? values.at(name) : parameter.getLeast();
    HostTensor &scalar = scalars[name];
    if (parameter.getKind() == KGEN_PARAMETER_TYPE) {
      scalar = HostTensor(static_cast<ElementType>(value), {2});
    } else {
      scalar = HostTensor(
          parameter.getKind() == KGEN_PARAMETER_FLOAT ? ElementType::F64 : ElementType::I64, {});
      runtime::writeAt(scalar.data(), 0, value);
    }
  }
  return scalars;
}

std::string Instance::describeValues() const {
  return llvm::join(
      llvm::map_to_vector(
          values, [](const auto &each) { return fmt::format("{}={}", each.first, each.second); }),
      ", ");
}

std::vector<row::KernelOp> entryPointsOf(const Spec &spec) {
  std::vector<row::KernelOp> kernels = spec.kernels();
  std::erase_if(kernels, [](row::KernelOp each) {
    return each.getMember() && each.getMemberAttr().getNumber() > 0;
  });
  return kernels;
}

Instance instanceFor(const Spec &spec, row::KernelOp kernel, const TensorFile &file,
                     bool convertsExactly) {
  if (!kernel.getMember() || kernel.getMemberAttr().getParameters().empty())
    return {spec, kernel};
  Family family(spec, kernel);
  auto [number, values] = Inference(family, file).run(convertsExactly);
  return {spec, family.cases[number], values};
}

} // namespace kgen
