// NAME.h: each kernel's argument struct and functions.
#include "compiler/emit/Names.h"
#include "compiler/emit/Parts.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

#include <fmt/ranges.h>
#include <set>

namespace kgen::emit {
namespace {

/// "void" where the cases differ.
std::string_view elementType(KernelCases cases, size_t tensor) {
  auto typeIn = [&](const CompiledKernel &each) -> std::string_view {
    return row::factsOf(each.tensors[tensor].storage).cType;
  };
  return llvm::all_equal(llvm::map_to_vector(cases, typeIn)) ? typeIn(cases.front()) : "void";
}

std::string fieldType(const TensorInfo &tensor, std::string_view element) {
  if (tensor.role == row::Role::Weight)
    return "kgen_packed ";
  if (tensor.extent == row::Extent::Scalar)
    return fmt::format("{} ", row::factsOf(tensor.storage).isFloat ? "float" : element);
  return fmt::format("{}{} *", tensor.role == row::Role::In ? "const " : "", element);
}

/// As the spec declares it: "in logits: f32[T, 258]".
std::string declaration(const TensorInfo &tensor) {
  if (!tensor.spelling.empty())
    return tensor.spelling;
  std::vector<std::string> axes;
  if (tensor.form().leadingAxes() > 0)
    axes.emplace_back(tensor.extent == row::Extent::PerToken ? "T" : "height");
  for (int64_t size : tensor.shape)
    axes.push_back(std::to_string(size));
  return fmt::format("{} {}: {}{}", row::stringifyRole(tensor.role).str(), tensor.name,
                     row::stringifyStorage(tensor.storage).str(),
                     axes.empty() ? "" : fmt::format("[{}]", fmt::join(axes, ", ")));
}

std::string aboutStruct(KernelCases cases) {
  const CompiledKernel &kernel = cases.front();
  std::string about = kernel.doc.empty() ? "" : llvm::StringRef(kernel.doc).trim().str() + "\n\n";
  std::vector<std::string> parameters;
  for (const auto &[name, value] : builtParametersOf(kernel))
    parameters.push_back(fmt::format("{} = {}", name, value));
  about += fmt::format("kernel {}({})\nStrides count elements between tokens. An input's may be 0, "
                       "to broadcast one row.",
                       kernel.name, fmt::join(parameters, ", "));
  if (!kernel.member)
    return about;
  about += "\nA stride that is left at KGEN_DENSE follows from the sizes of the call.";
  if (llvm::any_of(kernel.tensors, std::mem_fn(&TensorInfo::isOptional)))
    about += "\nTo leave out an optional tensor, leave it null.";
  std::set<std::string> dependent;
  for (const CompiledKernel &each : cases)
    dependent.insert(each.member->dependOnBatch.begin(), each.member->dependOnBatch.end());
  if (!dependent.empty())
    about += fmt::format(
        "\nThese depend on the other tokens of a call, and so are outside batch invariance: {}.",
        fmt::join(dependent, ", "));
  return about;
}

std::string parameterFields(const CompiledKernel &kernel, const FieldNames &names) {
  std::string text;
  for (auto [parameter, name] : llvm::zip(openParametersOf(kernel), names.parameters)) {
    text += blockComment(
        fmt::format("Must be set, to {}: {}",
                    parameter.kind == KGEN_PARAMETER_TYPE ? "the kgen_type of one of" : "one of",
                    parameter.built),
        "  ");
    text += fmt::format("  {} {};\n", parameter.kind == KGEN_PARAMETER_FLOAT ? "double" : "int64_t",
                        name);
  }
  return text;
}

std::string structText(KernelCases cases) {
  const CompiledKernel &kernel = cases.front();
  std::string text =
      blockComment(aboutStruct(cases)) + fmt::format("typedef struct {}_args {{\n", kernel.symbol);
  FieldNames names(kernel);
  using Kind = runtime::ArgumentKind;
  auto declare = [&](Kind kind, const TensorInfo *tensor, int32_t axis) {
    size_t index = tensor ? tensor - kernel.tensors.data() : 0;
    std::string name = tensor ? names.tensors[index] + suffixOf(kind, *tensor).str() : "";
    switch (kind) {
    case Kind::Tokens:
      text += "  int64_t tokens; /* T */\n" + parameterFields(kernel, names);
      break;
    case Kind::Value:
    case Kind::Pointer:
      text += blockComment(declaration(*tensor) + (tensor->doc.empty() ? "" : " - " + tensor->doc),
                           "  ");
      text += fmt::format("  {}{};\n", fieldType(*tensor, elementType(cases, index)), name);
      break;
    case Kind::Stride:
    case Kind::Height:
      if (kind == Kind::Height || !tensor->isStrided)
        text += fmt::format("  int64_t {};\n", name);
      else if (axis == 0)
        text += fmt::format("  int64_t {}[{}]; /* one for each axis */\n", name,
                            tensor->form().strides());
      break;
    case Kind::Given:
      if (tensor->extent == row::Extent::Scalar)
        text += fmt::format("  uint8_t {}; /* 1 if it is given */\n", name);
      break;
    case Kind::Workspace:
      text += fmt::format("  /* Scratch memory, with any contents: see {}_workspace_size. */\n"
                          "  void *workspace;\n  size_t workspace_bytes;\n",
                          kernel.symbol);
    }
  };
  runtime::forEachArgument(kernel.tensors.data(), kernel.tensors.size(),
                           std::mem_fn(&TensorInfo::form), declare);
  return text + fmt::format("}} {}_args;\n", kernel.symbol);
}

std::string descriptorText(KernelCases cases) {
  const std::string &symbol = cases.front().symbol;
  std::string text = "/* The kernel as data, for the calls of kgen/kernel.h. */\n";
  if (!cases.front().member)
    return text + fmt::format("extern const kgen_kernel {}_kernel __asm__(\"{}\");\n", symbol,
                              linkerName(cases, symbol + "_kernel"));
  return text + fmt::format("extern const kgen_family {0}_family __asm__(\"{1}\");\n#define "
                            "{0}_kernel ({0}_family.kernel)\n",
                            symbol, linkerName(cases, symbol + "_family"));
}

/// Breaks the parameters over lines, so that a header is pleasant to read.
std::string prototype(KernelCases cases, const Function &function) {
  constexpr size_t width = 100;
  std::string text = fmt::format("{} {}(", function.result, function.name);
  size_t lineStart = 0;
  for (llvm::StringRef parameter : llvm::split(function.parameters, ", ")) {
    if (text.size() - lineStart + parameter.size() + 3 > width) {
      lineStart = text.size() + 1;
      text += "\n    ";
    } else if (text.back() == ',') {
      text += ' ';
    }
    text += parameter.str() + ',';
  }
  text.back() = ')';
  return fmt::format("{}\n    __asm__(\"{}\");\n", text, linkerName(cases, function.name));
}

/// Without this, the compiler would only say that a struct is defined twice.
std::string clashGuard(const CompiledKernel &kernel) {
  return fmt::format(R"(#ifdef KGEN_DECLARES_{0}
#error "Two headers have a kernel named {0}. Build one of them with --name PREFIX."
#endif
#define KGEN_DECLARES_{0}
)",
                     kernel.symbol);
}

} // namespace

std::string linkerName(KernelCases cases, const std::string &name) {
  if (cases.size() == 1)
    return name + "_" + cases.front().fingerprint;
  std::string all =
      llvm::join(llvm::map_range(cases, std::mem_fn(&CompiledKernel::fingerprint)), " ");
  return fmt::format("{}_{:08x}", name, static_cast<uint32_t>(llvm::xxh3_64bits(all)));
}

std::vector<Function> functionsOf(KernelCases cases) {
  const CompiledKernel &kernel = cases.front();
  const std::string &symbol = kernel.symbol;
  std::string descriptor = fmt::format("&{}_kernel", symbol);
  std::string args = fmt::format("const {}_args *args", symbol);
  auto runOn = [&](std::string_view target, std::string_view queue) {
    return fmt::format(
        "const kgen_queue queue = {{{}, 0}};\n  return kgen_run({}, {}, args, &queue);", queue,
        descriptor, target);
  };
  std::vector<Function> functions = {
      {kernel.member ? "Zeroes the struct, sets dense strides and unsets the parameters."
                     : "Zeroes the struct and sets dense strides.",
       symbol + "_args_init", symbol + "_args *args",
       fmt::format("kgen_args_init({}, args);", descriptor), "void"},
      {"Enough workspace for any call of up to `tokens` tokens. If it is 0, pass none.",
       symbol + "_workspace_size", "kgen_target target, int64_t tokens, size_t *bytes",
       fmt::format("return kgen_workspace_size({}, target, tokens, bytes);", descriptor)},
      {"Compiles the kernel for a GPU. Call it before the first launch or pack there.",
       symbol + "_load", "kgen_device *device",
       fmt::format("return kgen_load({}, device);", descriptor)},
      {"The tuned CPU code. With NULL for `threads`, this thread works alone.", symbol + "_cpu",
       args + ", const kgen_threads *threads", runOn("KGEN_CPU", "nullptr, nullptr, threads")},
      {"The plain C++ code.", symbol + "_ref", args,
       fmt::format("return kgen_run({}, KGEN_REF, args, nullptr);", descriptor)},
      {"Appends to a ze_command_list_handle_t, with a barrier after each launch.", symbol + "_xpu",
       args + ", kgen_device *device, void *command_list",
       runOn("KGEN_XPU", "device, command_list, nullptr")},
      {"Enqueues on a CUstream or cudaStream_t.", symbol + "_cuda",
       args + ", kgen_device *device, void *stream", runOn("KGEN_CUDA", "device, stream, nullptr")},
      {"The best backend for the memory it is given. A null queue is this thread alone.",
       symbol + "_run", args + ", const kgen_queue *queue",
       fmt::format("return kgen_run({}, KGEN_AUTO, args, queue);", descriptor)}};

  bool hasParameters = !openParametersOf(kernel).empty();
  for (auto [index, tensor] : llvm::enumerate(kernel.tensors)) {
    if (tensor.role != row::Role::Weight)
      continue;
    functions.push_back(
        {fmt::format("The size of the buffer for the packed `{}`.", tensor.name),
         fmt::format("{}_packed_size_{}", symbol, tensor.name), "kgen_target target, size_t *bytes",
         fmt::format("return kgen_packed_size({}, {}, target, bytes);", descriptor, index)});
    std::string pack =
        fmt::format("kgen_pack({}, {}, target, source, buffer, buffer_bytes, packed, queue)",
                    hasParameters ? "chosen" : descriptor, index);
    functions.push_back(
        {fmt::format(
             "Packs the dense `{}` into `buffer`, on the queue. It can refill the same buffer.{}",
             tensor.name, hasParameters ? "\nOf `args` it reads only the parameters." : ""),
         fmt::format("{}_pack_{}", symbol, tensor.name),
         fmt::format("{}kgen_target target, const {} *source, void *buffer, size_t buffer_bytes, "
                     "kgen_packed *packed, const kgen_queue *queue",
                     hasParameters ? args + ", " : "", elementType(cases, index)),
         hasParameters ? fmt::format("const kgen_kernel *chosen = nullptr;\n  kgen_status status = "
                                     "kgen_select({}, args, &chosen);\n"
                                     "  return status ? status : {};",
                                     descriptor, pack)
                       : fmt::format("return {};", pack)});
  }
  return functions;
}

/// A kernel is declared by NAME.h and by its own header. Two builds of it must clash when both are
/// included, not hide each other.
static std::string declarationsOf(KernelCases cases) {
  std::string text = clashGuard(cases.front()) + "\n" + structText(cases) + "\n";
  for (const Function &function : functionsOf(cases))
    text += blockComment(function.comment) + prototype(cases, function);
  text += descriptorText(cases);
  return fmt::format(
      "\n#ifndef KGEN_GENERATED_{0:016X}\n#define KGEN_GENERATED_{0:016X}\n{1}#endif\n",
      llvm::xxh3_64bits(text), text);
}

static std::string headerOver(llvm::ArrayRef<KernelCases> kernels, const std::string &stamp) {
  bool hasFamily =
      llvm::any_of(kernels, [](KernelCases each) { return each.front().member.has_value(); });
  return fmt::format(R"({}#include "kgen/{}.h"

#if KGEN_ABI != {}
#error "Another version's kgen headers came first. Include each version in its own source files."
#endif

#ifdef __cplusplus
extern "C" {{
#endif

/* The names in __asm__ keep these kernels apart from any of the same name in the program. */
{}
#ifdef __cplusplus
}}
#endif
)",
                     blockComment("Generated; do not edit.\n" + stamp),
                     hasFamily ? "family" : "kernel", KGEN_ABI,
                     llvm::join(llvm::map_to_vector(kernels, declarationsOf), ""));
}

std::string headerText(const Library &library) {
  return headerOver(entryPointsOf(library), stampOf(library));
}

std::string headerText(const Library &library, KernelCases cases) {
  return headerOver(cases, lastingStampOf(library));
}

} // namespace kgen::emit
