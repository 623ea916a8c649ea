#include "tools/kgen/VendorTools.h"

#include "compiler/support/Error.h"
#include "compiler/support/Files.h"
#include "compiler/support/Workbench.h"
#include "runtime/level_zero/LargeRegisters.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Object/ObjectFile.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Regex.h"

#include <fmt/format.h>

namespace kgen {
namespace fs = std::filesystem;
namespace {

using llvm::StringRef;
using Statistics = std::map<std::string, EntryStatistics>;

/// Returns what the tool printed.
std::string runTool(const Workbench &bench, StringRef tool, std::vector<std::string> arguments) {
  std::optional<std::string> program = findVendorTool(tool);
  if (!program)
    throw UnavailableError(
        fmt::format("{} was not found: put it on PATH, or set KGEN_{}", tool.str(), tool.upper()));
  arguments.insert(arguments.begin(), *program);
  auto [succeeded, output] = bench.run(arguments);
  if (!succeeded)
    throw InputError(
        fmt::format("{} failed: {}", *program, StringRef(output).take_front(400).trim().str()));
  return output;
}

/// The number that the pattern's first group finds, or 0.
int64_t numberIn(StringRef text, StringRef pattern) {
  llvm::SmallVector<StringRef> groups;
  int64_t number = 0;
  if (llvm::Regex(pattern).match(text, &groups))
    groups[1].getAsInteger(10, number);
  return number;
}

/// The pieces of `text` that each follow a `marker`.
auto sectionsOf(StringRef text, StringRef marker) {
  return llvm::drop_begin(llvm::split(text, marker));
}

/// A device has many names, so this reads its IP version from a note in the binary. From 20.0 on,
/// and in Ponte Vecchio's 12.60 and 12.61, the width is 16.
bool isForSimdWidth8(StringRef binary) {
  // The sizes of the note's name and value, its type, and its name.
  constexpr char header[] = "\x08\0\0\0\x04\0\0\0\x06\0\0\0IntelGT";
  StringRef value = binary.split(StringRef(header, sizeof header)).second;
  if (value.size() < sizeof(uint32_t))
    return false;
  uint32_t version = llvm::support::endian::read32le(value.data());
  uint32_t architecture = version >> 22, release = version >> 14 & 0xff;
  return architecture <= 12 && release != 60 && release != 61;
}

/// A native binary describes its entries in plain YAML.
bool spills(StringRef binary) {
  return llvm::any_of(sectionsOf(binary, "spill_size:"), [](StringRef rest) {
    return numberIn(rest.split('\n').first, "([0-9]+)") > 0;
  });
}

/// Builds what the runtime would on that device, and returns the binary's path. With its SPIR-V
/// inside, any other GPU's driver would accept the binary, and compile that with the wrong options.
std::string runOcloc(const Workbench &bench, const Variant &variant, const std::string &device) {
  writeFile(bench.path("module.spv"), variant.code);
  auto build = [&](const char *options) {
    runTool(bench, "ocloc",
            {"compile", "-spirv_input", "-file", bench.path("module.spv"), "-device", device,
             "-options", options, "-out_dir", bench.path(), "-output", "module",
             "-output_no_suffix", "-exclude_ir"});
    return bench.path("module.bin");
  };
  std::string binary = build(KGEN_XPU_BUILD_OPTIONS);
  if (std::string bytes = readFile(binary); isForSimdWidth8(bytes) && spills(bytes))
    return build(KGEN_XPU_LARGE_REGISTER_OPTIONS);
  return binary;
}

void countXeInstructions(StringRef listing, EntryStatistics &entry) {
  // Labels, padding, and the hash that follows the code.
  llvm::Regex other("^ *(//|illegal|$)|^[A-Za-z0-9_]+:|null<1>:ud +0x");
  for (StringRef line : llvm::split(listing, '\n')) {
    if (other.match(line))
      continue;
    ++entry.instructions;
    entry.matrixInstructions += line.contains("dpas");
    // Such as load.ugm.d32x4.a64, or d32x16t for a block. Arguments come through 32-bit addresses.
    StringRef message = line.split("load.ugm.").second;
    auto [shape, addressing] = message.split('.');
    if (!addressing.starts_with("a64"))
      continue;
    int64_t bytes =
        numberIn(shape, "d([0-9]+)") / 8 * std::max<int64_t>(numberIn(shape, "x([0-9]+)"), 1);
    ++(shape.ends_with("t") ? entry.blockLoads : entry.loads)[bytes];
  }
}

Statistics xpuStatistics(const Variant &variant, const std::string &device) {
  Workbench bench;
  runTool(bench, "ocloc",
          {"disasm", "-file", runOcloc(bench, variant, device), "-device", device, "-dump",
           bench.path("dump")});
  std::string info = readFile(bench.path("dump/.ze_info"));
  Statistics statistics;
  for (StringRef kernel : sectionsOf(info, "\n  - name:")) {
    if (!kernel.contains("execution_env:"))
      continue;
    std::string name = kernel.split('\n').first.trim(" '\"").str();
    EntryStatistics &entry = statistics[name];
    entry.registers = numberIn(kernel, "grf_count: +([0-9]+)");
    entry.localBytes = numberIn(kernel, "slm_size: +([0-9]+)");
    entry.spillBytes = numberIn(kernel, "spill_size: +([0-9]+)");
    entry.scratchBytes = numberIn(kernel, "private_size: +([0-9]+)");
    countXeInstructions(readFile(bench.path("dump/.text." + name + ".asm")), entry);
  }
  return statistics;
}

void countPtxInstructions(StringRef ptx, Statistics &statistics) {
  for (StringRef body : sectionsOf(ptx, ".entry ")) {
    EntryStatistics &entry = statistics[body.split('(').first.trim().str()];
    entry.matrixInstructions = body.count("mma.sync");
    for (StringRef load : sectionsOf(body, "ld.global")) {
      StringRef shape = load.take_until(llvm::isSpace); // Such as .nc.v4.b32
      ++entry.loads[numberIn(shape, "\\.[bfsu]([0-9]+)$") / 8 *
                    std::max<int64_t>(numberIn(shape, "\\.v([0-9]+)"), 1)];
    }
  }
}

Statistics cudaStatistics(const Variant &variant, const std::string &device) {
  constexpr int64_t instructionBytes = 16;
  Workbench bench;
  writeFile(bench.path("module.ptx"), variant.code);
  std::string log = runTool(
      bench, "ptxas",
      {"-v", "-arch=" + device + (variant.name.ends_with("a") && !device.ends_with("a") ? "a" : ""),
       bench.path("module.ptx"), "-o", bench.path("module.cubin")});
  Statistics statistics;
  for (StringRef report : sectionsOf(log, "Compiling entry function '")) {
    EntryStatistics &entry = statistics[report.split('\'').first.str()];
    entry.registers = numberIn(report, "Used ([0-9]+) registers");
    entry.localBytes = numberIn(report, "([0-9]+) bytes smem");
    entry.spillBytes = numberIn(report, "([0-9]+) bytes spill stores");
    entry.scratchBytes = numberIn(report, "([0-9]+) bytes stack frame");
  }
  countPtxInstructions(variant.code, statistics);
  auto cubin = llvm::object::ObjectFile::createObjectFile(bench.path("module.cubin"));
  if (!cubin)
    throw InputError("cannot read ptxas's output: " + llvm::toString(cubin.takeError()));
  for (const llvm::object::SectionRef &section : cubin->getBinary()->sections())
    if (auto name = llvm::expectedToOptional(section.getName());
        name && name->consume_front(".text."))
      statistics[name->str()].instructions = section.getSize() / instructionBytes;
  return statistics;
}

} // namespace

std::optional<std::string> findVendorTool(StringRef name) {
  if (auto chosen = llvm::sys::Process::GetEnv("KGEN_" + name.upper()))
    return chosen->empty() ? std::nullopt : chosen;
  if (fs::path beside = installedPath("libexec/kgen") / name.str(); fs::exists(beside))
    return fs::canonical(beside);
  if (auto found = llvm::sys::findProgramByName(name))
    return *found;
  if (fs::path usual = fs::path("/usr/local/cuda/bin") / name.str(); fs::exists(usual))
    return usual;
  return std::nullopt;
}

std::string compileNative(const Variant &variant, const std::string &device) {
  Workbench bench;
  return readFile(runOcloc(bench, variant, device));
}

Statistics entryStatistics(const Variant &variant, const std::string &device) {
  return variant.target == Target::Xpu ? xpuStatistics(variant, device)
                                       : cudaStatistics(variant, device);
}

} // namespace kgen
