// NAME.json, which docs/manifest.schema.json describes.
#include "compiler/emit/Names.h"
#include "compiler/emit/Parts.h"

namespace kgen {
namespace emit {
namespace {

constexpr llvm::StringLiteral formatName = "kgen-manifest";

class ManifestWriter {
public:
  ManifestWriter(const Library &described, llvm::raw_ostream &stream)
      : library(described), json(stream, 2) {}

  void write(llvm::ArrayRef<OutputFile> files) {
    json.object([&] {
      json.attribute("format", formatName);
      // A reader of version 1 would misread a family, and has no need to refuse anything else.
      bool hasFamily = llvm::any_of(
          library.kernels, [](const CompiledKernel &each) { return each.member.has_value(); });
      json.attribute("version", hasFamily ? 2 : 1);
      json.attribute("kgen_version", KGEN_VERSION);
      json.attribute("abi", KGEN_ABI);
      text("name", library.name);
      json.attributeObject("spec", [&] {
        text("file", library.specFile);
        text("sha256", library.specHash);
      });
      json.attributeArray("options", [&] {
        for (const std::string &option : library.options)
          json.value(validUtf8(option));
      });
      json.attributeArray("files", [&] {
        for (const OutputFile &file : files)
          json.value(validUtf8(file.path));
      });
      objects("kernels", entryPointsOf(library), [&](KernelCases cases, size_t) { write(cases); });
    });
  }

private:
  static std::string validUtf8(llvm::StringRef value) {
    return llvm::json::isUTF8(value) ? value.str() : llvm::json::fixUTF8(value);
  }

  void text(llvm::StringRef key, llvm::StringRef value) { json.attribute(key, validUtf8(value)); }

  /// On one line.
  void integers(llvm::StringRef key, llvm::ArrayRef<int64_t> values) {
    json.attributeBegin(key);
    json.rawValue([&](llvm::raw_ostream &stream) {
      stream << '[';
      llvm::interleaveComma(values, stream);
      stream << ']';
    });
    json.attributeEnd();
  }

  template <class Range, class Write>
  void objects(llvm::StringRef key, const Range &range, Write writeOne) {
    json.attributeArray(key, [&] {
      for (auto item : llvm::enumerate(range))
        json.object([&] { writeOne(item.value(), item.index()); });
    });
  }

  void texts(llvm::StringRef key, llvm::ArrayRef<std::pair<std::string, std::string>> values) {
    json.attributeObject(key, [&] {
      for (const auto &[name, value] : values)
        text(name, value);
    });
  }

  void write(KernelCases cases) {
    const CompiledKernel &kernel = cases.front();
    Descriptor descriptor(cases);
    const kgen_kernel &data = descriptor.kernel();
    FieldNames fields(kernel);
    text("name", kernel.name);
    text("symbol", kernel.symbol);
    text("doc", kernel.doc);
    texts("parameters", builtParametersOf(kernel));
    json.attributeArray("functions", [&] {
      for (const Function &function : functionsOf(cases))
        json.value(function.name);
    });
    json.attribute("args_size", data.args_size);
    json.attribute("workspace_offset", data.workspace_offset);
    if (!kernel.member)
      return writeCode(kernel, data, fields);
    objects("parameter_fields", openParametersOf(kernel),
            [&](const ParameterInfo &parameter, size_t index) {
              text("name", parameter.name);
              text("kind", nameOf(parameter.kind));
              text("field", fields.parameters[index]);
              json.attribute("offset", descriptor.whole().parameters[index].offset);
            });
    objects("cases", cases, [&](const CompiledKernel &each, size_t number) {
      texts("parameters", each.parameters);
      write(*each.member);
      writeCode(each, descriptor.caseAt(number).kernel, fields);
    });
  }

  void write(const CaseInfo &member) {
    objects("bounds", member.parameters, [&](const ParameterInfo &parameter, size_t) {
      json.attribute("least", parameter.least);
      json.attribute("most", parameter.most);
    });
    objects("steps", member.steps, [&](kgen_step step, size_t) {
      text("operation", nameOf(step.operation));
      integers("operands", llvm::ArrayRef({step.first, step.second})
                               .take_front(step.operation < KGEN_STEP_ADD ? 1 : 2));
    });
    objects("checks", member.checks, [&](const auto &check, size_t) {
      json.attribute("step", check.first);
      text("message", check.second);
    });
    integers("sizes", llvm::to_vector_of<int64_t>(member.sizes));
  }

  void writeLayout(const TensorInfo &tensor) {
    json.attribute("strided", tensor.isStrided);
    json.attribute("optional", tensor.isOptional);
    if (!tensor.lengths.empty())
      objects("lengths", tensor.lengths, [&](kgen_length length, size_t) {
        json.attribute("multiple", length.multiple);
        if (length.step >= 0)
          json.attribute("step", length.step);
      });
  }

  void writeCode(const CompiledKernel &kernel, const kgen_kernel &data, const FieldNames &fields) {
    objects("tensors", kernel.tensors, [&](const TensorInfo &tensor, size_t index) {
      constexpr const char *extents[] = {"scalar", "shared", "per_token", "table"};
      text("name", tensor.name);
      text("doc", tensor.doc);
      text("role", row::stringifyRole(tensor.role));
      text("type", row::stringifyStorage(tensor.storage));
      text("extent", extents[data.tensors[index].extent]);
      integers("shape", tensor.shape);
      text("field", fields.tensors[index]);
      json.attribute("offset", data.tensors[index].offset);
      if (kernel.member)
        writeLayout(tensor);
    });
    objects("variants", kernel.variants, [&](const Variant &variant, size_t index) {
      write(kernel, variant, data.variants[index]);
    });
  }

  void write(const CompiledKernel &kernel, const Variant &variant, const kgen_variant &data) {
    text("target", kgen_target_name(data.target));
    text("name", variant.name);
    text("file", codeFileOf(library, kernel, variant));
    if (variant.target == Target::Xpu) {
      text("build_options", KGEN_XPU_BUILD_OPTIONS);
      json.attributeObject("natives", [&] {
        for (const NativeBinary &native : library.natives)
          if (native.stem == fileStemOf(kernel) && native.variant == variant.name)
            text(native.device, nativeFileOf(native));
      });
    }
    objects("plans", variant.plans, [&](const Plan &plan, size_t index) {
      int64_t most = data.plans[index].max_tokens;
      text("schedule", plan.schedule);
      json.attribute("max_tokens", most == anyTokenCount ? llvm::json::Value(nullptr) : most);
      std::vector<int64_t> alignments = plan.alignments;
      alignments.resize(kernel.tensors.size());
      for (auto [alignment, tensor] : llvm::zip(alignments, kernel.tensors))
        alignment = std::max<int64_t>(alignment, !tensor.isStrided);
      integers("alignments", alignments);
      json.attribute("workspace_bytes_per_token", plan.workspaceBytesPerToken);
      json.attribute("workspace_token_multiple", plan.workspaceTokenMultiple);
      objects("launches", plan.launches, [&](const Launch &launch, size_t) { write(launch); });
    });
    objects("packings", variant.packings, [&](const Packing &packing, size_t index) {
      text("tensor", kernel.tensors[packing.tensor].name);
      text("entry", packing.entry);
      json.attribute("group_size", packing.groupSize);
      json.attribute("groups", packing.groups);
      json.attribute("bytes", packing.bytes);
      text("layout", fmt::format("{:016x}", data.packings[index].layout));
    });
  }

  void write(const Launch &launch) {
    text("entry", launch.entry);
    text("summary", launch.summary);
    json.attribute("group_size", launch.groupSize);
    json.attribute("local_bytes", launch.localBytes);
    json.attribute("overlaps_previous", launch.overlapsPrevious);
    objects("grid", launch.grid, [&](GridPart part, size_t) {
      json.attribute("tokens_per_tile", part.tokensPerTile);
      json.attribute("groups_per_tile", part.groupsPerTile);
    });
  }

  const Library &library;
  llvm::json::OStream json;
};

} // namespace

std::string manifestText(const Library &library, llvm::ArrayRef<OutputFile> files) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  ManifestWriter(library, stream).write(files);
  return text + '\n';
}

} // namespace emit

std::optional<ManifestSummary> readManifest(llvm::StringRef manifest) {
  // LLVM's parser recurses, and no manifest nests anywhere near this deep.
  constexpr int deepest = 1000;
  int depth = 0;
  for (char c : manifest) {
    if (c == '[' || c == '{')
      ++depth;
    else if (depth > 0 && (c == ']' || c == '}'))
      --depth;
    if (depth > deepest)
      return {};
  }
  manifest.consume_front("\xef\xbb\xbf");
  auto parsed = llvm::expectedToOptional(llvm::json::parse(manifest));
  const llvm::json::Object *root = parsed ? parsed->getAsObject() : nullptr;
  const llvm::json::Array *listed = root ? root->getArray("files") : nullptr;
  if (!listed || root->getString("format") != emit::formatName)
    return {};
  ManifestSummary summary;
  if (const llvm::json::Object *spec = root->getObject("spec"))
    summary.specFile = spec->getString("file").value_or("");
  if (const llvm::json::Array *kernels = root->getArray("kernels"))
    for (const llvm::json::Value &value : *kernels)
      if (const llvm::json::Object *kernel = value.getAsObject())
        summary.symbols.emplace_back(kernel->getString("symbol").value_or(""));
  for (const llvm::json::Value &value : *listed) {
    // The caller may remove these, so none may lead out of the folder.
    std::optional<llvm::StringRef> file = value.getAsString();
    if (file && !file->empty() && !file->starts_with(".") && !file->contains('/') &&
        !file->contains('\0'))
      summary.files.push_back(file->str());
  }
  return summary;
}

} // namespace kgen
