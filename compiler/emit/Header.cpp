// NAME.h: each kernel's argument struct and functions.
#include "compiler/emit/Names.h"
#include "compiler/emit/Parts.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

#include <fmt/ranges.h>

namespace kgen::emit {
namespace {

std::string fieldType(const TensorInfo &tensor) {
  std::string_view element = row::factsOf(tensor.storage).cType;
  if (tensor.role == row::Role::Weight)
    return "kgen_packed ";
  if (tensor.extent == row::Extent::Scalar)
    return fmt::format("{} ", row::factsOf(tensor.storage).isFloat ? "float" : element);
  return fmt::format("{}{} *", tensor.role == row::Role::In ? "const " : "", element);
}

/// As the spec declares it: "in logits: f32[T, 258]".
std::string declaration(const TensorInfo &tensor) {
  std::vector<std::string> axes;
  if (!secondFieldSuffix(tensor).empty())
    axes.emplace_back(tensor.extent == row::Extent::PerToken ? "T" : "height");
  for (int64_t size : tensor.shape)
    axes.push_back(std::to_string(size));
  return fmt::format("{} {}: {}{}", row::stringifyRole(tensor.role).str(), tensor.name,
                     row::stringifyStorage(tensor.storage).str(),
                     axes.empty() ? "" : fmt::format("[{}]", fmt::join(axes, ", ")));
}

std::string structText(const CompiledKernel &kernel) {
  std::string about = kernel.doc.empty() ? "" : llvm::StringRef(kernel.doc).trim().str() + "\n\n";
  about += "kernel " + kernel.name;
  llvm::ListSeparator comma;
  about += "(";
  for (const auto &[name, value] : kernel.parameters)
    about += fmt::format("{}{} = {}", llvm::StringRef(comma).str(), name, value);
  about += ")\nStrides count elements between tokens. An input's may be 0, to broadcast one row.";

  std::string text =
      blockComment(about) + fmt::format("typedef struct {}_args {{\n", kernel.symbol);
  std::vector<std::string> names = fieldNames(kernel.tensors);
  auto nameOf = [&](const TensorInfo *tensor) { return names[tensor - kernel.tensors.data()]; };
  using Kind = runtime::ArgumentKind;
  auto declare = [&](Kind kind, const TensorInfo *tensor) {
    switch (kind) {
    case Kind::Tokens:
      text += "  int64_t tokens; /* T */\n";
      break;
    case Kind::Value:
    case Kind::Pointer:
      text += blockComment(declaration(*tensor) + (tensor->doc.empty() ? "" : " - " + tensor->doc),
                           "  ");
      text += fmt::format("  {}{};\n", fieldType(*tensor), nameOf(tensor));
      break;
    case Kind::Stride:
    case Kind::Height:
      text += fmt::format("  int64_t {}{};\n", nameOf(tensor), secondFieldSuffix(*tensor).str());
      break;
    case Kind::Workspace:
      text += fmt::format("  /* Scratch memory, with any contents: see {}_workspace_size. */\n"
                          "  void *workspace;\n  size_t workspace_bytes;\n",
                          kernel.symbol);
    }
  };
  runtime::forEachArgument(kernel.tensors.data(), kernel.tensors.size(),
                           std::mem_fn(&TensorInfo::extent), declare);
  return text + fmt::format("}} {}_args;\n", kernel.symbol);
}

/// Breaks the parameters over lines, so that a header is pleasant to read.
std::string prototype(const CompiledKernel &kernel, const Function &function) {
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
  return fmt::format("{}\n    __asm__(\"{}\");\n", text, linkerName(kernel, function.name));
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

std::string linkerName(const CompiledKernel &kernel, const std::string &name) {
  return name + "_" + kernel.fingerprint;
}

std::vector<Function> functionsOf(const CompiledKernel &kernel) {
  const std::string &symbol = kernel.symbol;
  std::string descriptor = fmt::format("&{}_kernel", symbol);
  std::string args = fmt::format("const {}_args *args", symbol);
  auto runOn = [&](std::string_view target, std::string_view queue) {
    return fmt::format(
        "const kgen_queue queue = {{{}, 0}};\n  return kgen_run({}, {}, args, &queue);", queue,
        descriptor, target);
  };
  std::vector<Function> functions = {
      {"Zeroes the struct and sets dense strides.", symbol + "_args_init", symbol + "_args *args",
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

  for (auto [index, tensor] : llvm::enumerate(kernel.tensors)) {
    if (tensor.role != row::Role::Weight)
      continue;
    functions.push_back(
        {fmt::format("The size of the buffer for the packed `{}`.", tensor.name),
         fmt::format("{}_packed_size_{}", symbol, tensor.name), "kgen_target target, size_t *bytes",
         fmt::format("return kgen_packed_size({}, {}, target, bytes);", descriptor, index)});
    functions.push_back(
        {fmt::format(
             "Packs the dense `{}` into `buffer`, on the queue. It can refill the same buffer.",
             tensor.name),
         fmt::format("{}_pack_{}", symbol, tensor.name),
         fmt::format("kgen_target target, const {} *source, void *buffer, size_t buffer_bytes, "
                     "kgen_packed *packed, const kgen_queue *queue",
                     row::factsOf(tensor.storage).cType),
         fmt::format(
             "return kgen_pack({}, {}, target, source, buffer, buffer_bytes, packed, queue);",
             descriptor, index)});
  }
  return functions;
}

std::string headerText(const Library &library) {
  // Two builds of one kernel must clash when both are included, not hide each other.
  std::string guard =
      fmt::format("KGEN_GENERATED_{:016X}_H", llvm::xxh3_64bits(library.name + stampOf(library)));
  std::string text = blockComment("Generated; do not edit.\n" + stampOf(library));
  text += fmt::format(R"(#ifndef {0}
#define {0}

#include "kgen/kernel.h"

#if KGEN_ABI != {1}
#error "Another version's kgen headers came first. Include each version in its own source files."
#endif

#ifdef __cplusplus
extern "C" {{
#endif

/* The names in __asm__ keep these kernels apart from any of the same name in the program. */
)",
                      guard, KGEN_ABI);
  for (const CompiledKernel &kernel : library.kernels) {
    text += "\n" + clashGuard(kernel) + "\n" + structText(kernel) + "\n";
    for (const Function &function : functionsOf(kernel))
      text += blockComment(function.comment) + prototype(kernel, function);
    text += fmt::format("/* The kernel as data, for the calls of kgen/kernel.h. */\n"
                        "extern const kgen_kernel {}_kernel __asm__(\"{}\");\n",
                        kernel.symbol, linkerName(kernel, kernel.symbol + "_kernel"));
  }
  return text + "\n#ifdef __cplusplus\n}\n#endif\n#endif\n";
}

} // namespace kgen::emit
