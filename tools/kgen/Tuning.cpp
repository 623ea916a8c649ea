#include "tools/kgen/Tuning.h"

#include "compiler/import/PythonJson.h"
#include "compiler/support/Error.h"
#include "compiler/support/Files.h"
#include "tools/kgen/Session.h"

#include "llvm/Support/JSON.h"

#include <fmt/format.h>

namespace kgen {
namespace json = llvm::json;

// Found by argument-dependent lookup, so it cannot be in the anonymous namespace.
static bool fromJSON(const json::Value &value, ScheduleChoice &choice, json::Path path) {
  json::ObjectMapper object(value, path);
  return object && object.map("schedule", choice.schedule) &&
         object.mapOptional("max_tokens", choice.maxTokens);
}

namespace {

constexpr llvm::StringLiteral formatName = "kgen-tuning";
constexpr int64_t formatVersion = 1;

struct Entry {
  std::string kernel;
  std::string fingerprint;
  std::vector<ScheduleChoice> schedules;
};

struct TuningFile {
  std::string kgenVersion;
  std::string target;
  std::vector<Entry> entries;
};

bool fromJSON(const json::Value &value, Entry &entry, json::Path path) {
  json::ObjectMapper object(value, path);
  if (!object || !object.map("kernel", entry.kernel) ||
      !object.map("fingerprint", entry.fingerprint) || !object.map("schedules", entry.schedules))
    return false;
  int64_t previous = 0;
  bool rises = llvm::all_of(entry.schedules, [&](const ScheduleChoice &choice) {
    return std::exchange(previous, choice.maxTokens) < choice.maxTokens;
  });
  if (rises && previous == anyTokenCount)
    return true;
  path.field("schedules").report("max_tokens must rise, and the last schedule must have none");
  return false;
}

TuningFile readTuning(const std::string &path) {
  auto refusal = [&](const std::string &why) {
    return InputError(fmt::format("'{}' is not a tuning file that kgen can use: {}", path, why));
  };
  json::Value value = import::parseJsonObject(readFile(path), path);
  const json::Object *top = value.getAsObject();
  if (top->getString("format") != formatName)
    throw refusal(fmt::format(R"(it lacks "format": "{}")", formatName.data()));
  if (top->getInteger("version") != formatVersion)
    throw refusal(
        fmt::format("its format is not version {}. Run 'kgen tune' again", formatVersion));

  TuningFile file;
  json::Path::Root root("file");
  json::ObjectMapper object(value, root);
  if (!object.map("kgen", file.kgenVersion) || !object.map("target", file.target) ||
      !object.map("kernels", file.entries))
    throw refusal(llvm::toString(root.getError()));
  if (!targetNamed(file.target))
    throw refusal(fmt::format("'{}' is not a target", file.target));
  return file;
}

/// Changes with what the kernel computes, but not with its comments, layout or local names.
std::string fingerprintOf(row::KernelOp kernel) {
  mlir::OwningOpRef<row::KernelOp> bare = kernel.clone();
  bare->setDoc("");
  bare->setTensorDocsAttr(mlir::ArrayAttr::get(kernel.getContext(), {}));
  bare->walk([](mlir::Operation *op) { op->removeAttr(row::nameAttribute); });
  std::string text;
  llvm::raw_string_ostream stream(text);
  bare->print(stream, mlir::OpPrintingFlags().printGenericOpForm());
  return digest(text).substr(0, 16);
}

} // namespace

std::string tuningFileText(Target target, llvm::StringRef device,
                           llvm::ArrayRef<TunedKernel> kernels) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  json::OStream out(stream, 2);
  auto writeKernel = [&](const TunedKernel &tuned) {
    out.attribute("kernel", signatureOf(tuned.kernel));
    out.attribute("fingerprint", fingerprintOf(tuned.kernel));
    out.attributeArray("schedules", [&] {
      for (const ScheduleChoice &choice : tuned.schedules)
        out.object([&] {
          out.attribute("schedule", choice.schedule);
          if (choice.maxTokens != anyTokenCount)
            out.attribute("max_tokens", choice.maxTokens);
        });
    });
  };
  out.object([&] {
    out.attribute("format", formatName);
    out.attribute("version", formatVersion);
    out.attribute("kgen", KGEN_VERSION);
    out.attribute("target", nameOf(target));
    out.attribute("device", device);
    out.attributeArray("kernels", [&] {
      for (const TunedKernel &tuned : kernels)
        out.object([&] { writeKernel(tuned); });
    });
  });
  return text + "\n";
}

Target tunedTarget(const std::string &path) { return *targetNamed(readTuning(path).target); }

void applyTuning(const std::string &path, llvm::ArrayRef<row::KernelOp> kernels,
                 row::KernelOp kernel, CompileOptions &options) {
  TuningFile file = readTuning(path);
  auto stale = [&](const std::string &why) {
    return InputError(fmt::format("'{}' is stale: {}. Run 'kgen tune' again", path, why));
  };
  auto entryOf = [&](row::KernelOp op) -> const Entry * {
    std::string signature = signatureOf(op);
    auto found = llvm::find_if(file.entries, [&](const Entry &e) { return e.kernel == signature; });
    return found == file.entries.end() ? nullptr : &*found;
  };

  if (llvm::none_of(kernels, entryOf))
    throw InputError(fmt::format(
        "'{}' is for {}, not for {}. Give 'kgen tune' the same spec and -D options", path,
        file.entries.empty() ? "no kernel" : file.entries.front().kernel, signatureOf(kernel)));

  Target target = *targetNamed(file.target);
  const Entry *entry = entryOf(kernel);
  if (!entry || !llvm::is_contained(options.targets, target))
    return;
  // Another version fingerprints differently. Its schedules still apply, as none changes a result.
  if (file.kgenVersion == KGEN_VERSION && entry->fingerprint != fingerprintOf(kernel))
    throw stale(fmt::format("{} has changed since it was tuned", kernel.getKernelName().str()));
  if (!options.schedules.emplace(target, entry->schedules).second)
    throw UsageError(fmt::format("two tuning files are for {} on {}", entry->kernel, file.target));
}

} // namespace kgen
