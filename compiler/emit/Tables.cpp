// Each kernel's descriptor as constant data and its header's functions, and NAME.cpp over them.
#include "compiler/emit/Names.h"
#include "compiler/emit/Parts.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

#include <fmt/ranges.h>

namespace kgen::emit {
namespace {

std::string enumerator(llvm::StringRef name) { return "KGEN_" + name.upper(); }

std::string literal(int64_t value) {
  return value == INT64_MIN ? "INT64_MIN" : std::to_string(value);
}

/// It holds the hash of the whole spec, so NAME.cpp defines it.
std::string stampNameOf(KernelCases cases) {
  return linkerName(cases, "kgen_stamp_of_" + cases.front().symbol);
}

class TablePrinter {
public:
  TablePrinter(const Library &owner, KernelCases printed)
      : library(owner), cases(printed), descriptor(printed) {}

  std::string print() {
    const kgen_kernel &kernel = descriptor.kernel();
    const std::string &symbol = cases.front().symbol;
    bool isFamily = cases.front().member.has_value();
    std::string value =
        isFamily ? describe(descriptor.whole(), cases.front()) : describe(kernel, cases.front());
    std::string text = blockComment("Generated; do not edit.\n" + lastingStampOf(library));
    text += fmt::format("#include \"{}{}\"\n#include \"kgen/tables.h\"\n\n{}", symbol, headerEnding,
                        codeFilesText());
    text += fmt::format(R"(
KGEN_HIDDEN const char {1}[];
{2}
namespace {{
namespace {0}_tables {{

uint32_t reported;
{3}
}} // namespace {0}_tables
}} // namespace

)",
                        symbol, stampNameOf(cases), hostEntries, tables);
    FieldNames fields(cases.front());
    auto assertOffset = [&](const std::string &field, size_t offset) {
      text += fmt::format("static_assert(offsetof({}_args, {}) == {});\n", symbol, field, offset);
    };
    for (auto [index, field] : llvm::enumerate(fields.parameters))
      assertOffset(field, descriptor.whole().parameters[index].offset);
    for (auto [index, field] : llvm::enumerate(fields.tensors))
      assertOffset(field, kernel.tensors[index].offset);
    text += fmt::format(
        "static_assert(sizeof({0}_args) == {1});\n\nconst kgen_{2} {0}_{2} = {{\n    {3}}};\n",
        symbol, kernel.args_size, isFamily ? "family" : "kernel", value);
    text += plainName(symbol + (isFamily ? "_family" : "_kernel"));
    // A family starts with its kernel.
    if (isFamily)
      text += fmt::format(
          "extern \"C\" const kgen_family kgen_plain_kernel_{0} __asm__(\"{0}_kernel\")\n"
          "    __attribute__((weak, alias(\"{1}\")));\n",
          symbol, linkerName(cases, symbol + "_family"));
    for (const Function &function : functionsOf(cases))
      text += fmt::format("\n{} {}({}) {{\n  {}\n}}\n{}", function.result, function.name,
                          function.parameters, function.body, plainName(function.name));
    return text;
  }

private:
  struct CodeFile {
    std::string path;
    std::string name;
    size_t bytes;
  };

  std::string codeFilesText() const {
    if (codeFiles.empty())
      return "";
    std::string checks;
    std::string list = "#define KGEN_CODE_FILES(folder)";
    for (const CodeFile &file : codeFiles) {
      checks += fmt::format("{}!__has_include(\"{}\")", checks.empty() ? "#if " : " || \\\n    ",
                            file.path);
      list += fmt::format(" \\\n  KGEN_CODE_FILE({}, folder, \"{}\", {})", file.name, file.path,
                          file.bytes);
    }
    return fmt::format(
        "{}\n#error \"A file of the GPU code of {} is missing. Vendor each .spv, "
        ".ptx and .bin, or build with --inline-code.\"\n#endif\n{}\n#include \"{}\"\n",
        checks, cases.front().symbol, list, wayFinder);
  }

  /// The name and the size of an array that holds a file's bytes.
  std::string code(const std::string &path, llvm::StringRef bytes) {
    if (library.inlinesCode)
      return fmt::format("{}, {}", path.ends_with(".ptx") ? lines(bytes) : binary(bytes),
                         bytes.size());
    std::string name = fmt::format("kgen_code_{:016x}", llvm::xxh3_64bits(bytes));
    codeFiles.push_back({path, name, bytes.size()});
    return fmt::format("{}, {}", name, bytes.size());
  }

  std::string plainName(const std::string &name) const {
    return fmt::format("KGEN_PLAIN_NAME({}, \"{}\");\n", name, linkerName(cases, name));
  }

  std::string qualified(const std::string &name) const {
    return name == "nullptr" ? name : fmt::format("{}_tables::{}", cases.front().symbol, name);
  }

  /// Defines an array, unless an equal one exists, and gives its name.
  std::string define(std::string_view type, std::string_view stem, const std::string &initialiser) {
    auto [place, isNew] = defined.try_emplace(fmt::format("{} {}", type, initialiser));
    if (isNew) {
      int count = stemCounts[std::string(stem)]++;
      place->second = count == 0 ? std::string(stem) : fmt::format("{}{}", stem, count);
      tables += fmt::format("const {} {}[] ={};\n", type, place->second, initialiser);
    }
    return place->second;
  }

  template <class T, class Describe>
  std::string array(std::string_view type, std::string_view stem, const T *values, int32_t count,
                    Describe describeOne) {
    if (count == 0)
      return "nullptr";
    std::string initialiser = " {";
    for (const T &value : llvm::ArrayRef(values, count))
      initialiser += fmt::format("\n    {{{}}},", describeOne(value));
    return define(type, stem, initialiser + "\n}");
  }

  std::string integers(std::string_view stem, const int64_t *values, int32_t count) {
    return values ? define("int64_t", stem,
                           fmt::format(" {{{}}}", fmt::join(values, values + count, ", ")))
                  : "nullptr";
  }

  /// As a string, which compiles many times faster than a list of numbers.
  std::string binary(llvm::StringRef bytes) {
    constexpr size_t bytesPerLine = 48;
    std::string initialiser;
    for (size_t first = 0; first < bytes.size(); first += bytesPerLine)
      initialiser += "\n    " + stringLiteral(bytes.substr(first, bytesPerLine));
    return define("char __attribute__((aligned(8)))", "binary", initialiser);
  }

  std::string lines(llvm::StringRef text) {
    std::string initialiser;
    while (!text.empty()) {
      llvm::StringRef line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
      initialiser += "\n    " + stringLiteral(line);
      text = text.drop_front(line.size());
    }
    return define("char", "ptx", initialiser);
  }

  std::string describe(const kgen_kernel &kernel, const CompiledKernel &compiled) {
    std::string tensors = array("kgen_tensor", "tensors", kernel.tensors, kernel.tensor_count,
                                [&](const kgen_tensor &tensor) { return describe(tensor); });
    std::string variants =
        array("kgen_variant", "variants", kernel.variants, kernel.variant_count,
              [&](const kgen_variant &variant) {
                return describe(variant, compiled, compiled.variants[&variant - kernel.variants]);
              });
    return fmt::format(
        "{1}, {2}, {8},\n    {3}, {4},\n    {5}, {6},\n"
        "    sizeof({0}_args), offsetof({0}_args, workspace),\n    {7}",
        kernel.symbol, stringLiteral(kernel.name), stringLiteral(kernel.symbol),
        kernel.tensor_count, qualified(tensors), kernel.variant_count, qualified(variants),
        kernel.reported ? "&" + qualified("reported") : "nullptr", stampNameOf(cases));
  }

  std::string describe(const kgen_family &family, const CompiledKernel &compiled) {
    std::vector<std::string> members;
    members.reserve(family.case_count);
    for (int32_t number = 0; number < family.case_count; ++number)
      members.push_back(
          define("kgen_family", "member",
                 fmt::format(" {{{{{}}}}}", describe(*family.cases[number], cases[number]))));
    std::string list = members.empty() ? "nullptr"
                                       : define("kgen_family *const", "cases",
                                                fmt::format(" {{{}}}", fmt::join(members, ", ")));
    std::string parameters =
        array("kgen_parameter", "parameters", family.parameters, family.parameter_count,
              [](const kgen_parameter &each) { return describe(each); });
    std::string layouts =
        array("kgen_layout", "layouts", family.layouts, family.kernel.tensor_count,
              [&](const kgen_layout &layout) {
                int32_t rank =
                    layout.lengths ? family.kernel.tensors[&layout - family.layouts].rank : 0;
                std::string lengths =
                    array("kgen_length", "lengths", layout.lengths, rank, [](kgen_length each) {
                      return fmt::format("{}, {}", each.step, each.multiple);
                    });
                return fmt::format("{}, {}, {}", layout.is_strided, layout.is_optional, lengths);
              });
    std::string steps =
        array("kgen_step", "steps", family.steps, family.step_count, [](kgen_step step) {
          return fmt::format("{}, {}, {}",
                             enumerator(fmt::format("step_{}", nameOf(step.operation))),
                             literal(step.first), step.second);
        });
    std::string checks =
        array("kgen_check", "checks", family.checks, family.check_count, [](kgen_check check) {
          return fmt::format("{}, {}", check.step, stringLiteral(check.message));
        });
    std::string sizes =
        family.size_count == 0
            ? "nullptr"
            : define("int32_t", "sizes",
                     fmt::format(" {{{}}}",
                                 fmt::join(family.sizes, family.sizes + family.size_count, ", ")));
    return fmt::format("{{{}}},\n    &{}, {}, {}, {},\n    {}, {},\n    {}, {}, {}, {}, {}, {}",
                       describe(family.kernel, compiled), qualified("reported"),
                       family.parameter_count, qualified(parameters), qualified(layouts),
                       family.case_count, qualified(list), family.step_count, qualified(steps),
                       family.check_count, qualified(checks), family.size_count, qualified(sizes));
  }

  static std::string describe(const kgen_parameter &parameter) {
    return fmt::format("{}, {}, {}, {}, {}, {}, {}, {}, {}", stringLiteral(parameter.name),
                       stringLiteral(parameter.built),
                       enumerator(fmt::format("parameter_{}", nameOf(parameter.kind))),
                       parameter.offset, parameter.least, parameter.most, parameter.tensor,
                       parameter.axis, parameter.order);
  }

  std::string describe(const kgen_tensor &tensor) {
    constexpr const char *extents[] = {"scalar", "shared", "per_token", "table"};
    return fmt::format("{}, {}, {}, {}, {}, {}, {}, {}", stringLiteral(tensor.name),
                       enumerator(row::stringifyRole(row::Role(tensor.role))),
                       enumerator(kgen_type_name(tensor.type)), enumerator(extents[tensor.extent]),
                       tensor.rank, integers("shape", tensor.shape, tensor.rank), tensor.elements,
                       tensor.offset);
  }

  std::string describe(const kgen_launch &launch) {
    std::string parts =
        array("kgen_grid_part", "grid", launch.parts, launch.part_count, [](kgen_grid_part part) {
          return fmt::format("{}, {}", part.tokens_per_tile, part.groups_per_tile);
        });
    return fmt::format("{}, {}, {}, {}, {}", launch.entry, launch.part_count, parts,
                       launch.nanoseconds_per_token, launch.overlaps_previous);
  }

  std::string describe(const kgen_plan &plan) {
    std::string alignments = integers("alignments", plan.alignments, cases.front().tensors.size());
    std::string launches = array("kgen_launch", "launches", plan.launches, plan.launch_count,
                                 [&](const kgen_launch &launch) { return describe(launch); });
    return fmt::format("{}, {}, {}, {}, {}, {}, {}", stringLiteral(plan.schedule),
                       plan.max_tokens == anyTokenCount ? "INT64_MAX"
                                                        : std::to_string(plan.max_tokens),
                       alignments, plan.launch_count, launches, plan.workspace_bytes_per_token,
                       plan.workspace_token_multiple);
  }

  std::string describe(const kgen_variant &variant, const kgen_entry &entry) {
    std::string function = "nullptr";
    if (variant.target == KGEN_CPU || variant.target == KGEN_REF) {
      hostEntries += fmt::format("KGEN_DECLARE_ENTRY({});\n", entry.name);
      const char *guard =
          variant.requirement == KGEN_NEEDS_NEON ? "KGEN_ON_AARCH64" : "KGEN_ON_X86_64";
      function = variant.target == KGEN_REF ? fmt::format("::{}", entry.name)
                                            : fmt::format("{}(::{})", guard, entry.name);
    }
    return fmt::format("{}, {}, {}", stringLiteral(entry.name), entry.group_size, function);
  }

  std::string describe(const kgen_variant &variant, const CompiledKernel &compiled,
                       const Variant &built) {
    std::string gpuCode = variant.code.size == 0 ? "nullptr, 0"
                                                 : code(codeFileOf(library, compiled, built),
                                                        codeTextOf(library, built));
    std::vector<NativeBinary> natives;
    llvm::copy_if(library.natives, std::back_inserter(natives), [&](const NativeBinary &native) {
      return variant.target == KGEN_XPU && native.stem == fileStemOf(compiled) &&
             native.variant == variant.name;
    });
    std::string nativeTable =
        array("kgen_binary", "natives", natives.data(), natives.size(), [&](const auto &native) {
          return fmt::format("{}, {}", stringLiteral(native.device),
                             code(nativeFileOf(native), native.bytes));
        });
    std::string entries = array("kgen_entry", "entries", variant.entries, variant.entry_count,
                                [&](const kgen_entry &entry) { return describe(variant, entry); });
    std::string plans = array("kgen_plan", "plans", variant.plans, variant.plan_count,
                              [&](const kgen_plan &plan) { return describe(plan); });
    std::string packings =
        array("kgen_packing", "packings", variant.packings, variant.packing_count,
              [](const kgen_packing &packing) {
                return fmt::format("{}, {}, {}, {}, {:#x}u", packing.tensor, packing.entry,
                                   packing.groups, packing.bytes, packing.layout);
              });
    return fmt::format("{}, {}, {}, {{nullptr, {}}}, {}, {}, {}, {}, {}, {}, {}, {}",
                       enumerator(kgen_target_name(variant.target)), stringLiteral(variant.name),
                       variant.requirement, gpuCode, natives.size(), nativeTable,
                       variant.entry_count, entries, variant.plan_count, plans,
                       variant.packing_count, packings);
  }

  const Library &library;
  KernelCases cases;
  Descriptor descriptor;
  std::vector<CodeFile> codeFiles;
  std::string hostEntries;
  std::string tables;
  std::map<std::string, std::string> defined;
  std::map<std::string, int> stemCounts;
};

} // namespace

std::vector<OutputFile> tableFilesOf(const Library &library) {
  std::vector<OutputFile> files;
  std::string stamps;
  std::string includes;
  for (KernelCases cases : entryPointsOf(library)) {
    const OutputFile &file = files.emplace_back(cases.front().symbol + tablesEnding,
                                                TablePrinter(library, cases).print());
    stamps += fmt::format("KGEN_HIDDEN __attribute__((weak)) const char {}[] =\n    {};\n",
                          stampNameOf(cases), stringLiteral(stampOf(library)));
    // The hash is for builds that watch this file alone.
    includes +=
        fmt::format("#include \"{}\" // {:016x}\n", file.path, llvm::xxh3_64bits(file.bytes));
  }
  files.push_back({library.name + ".cpp",
                   fmt::format(R"({}#include "kgen/tables.h"

{}
#ifndef KGEN_KERNELS_APART
{}#endif
)",
                               blockComment("Generated; do not edit.\n" + stampOf(library)), stamps,
                               includes)});
  return files;
}

} // namespace kgen::emit
