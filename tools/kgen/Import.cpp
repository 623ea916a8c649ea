// kgen import: a checkpoint's config to specs.
#include "compiler/import/Import.h"
#include "compiler/frontend/Frontend.h"
#include "compiler/import/Stamp.h"
#include "compiler/support/Error.h"
#include "compiler/support/Files.h"
#include "tools/kgen/Commands.h"

#include "llvm/Support/Regex.h"

#include <fmt/ranges.h>

namespace kgen {
namespace fs = std::filesystem;
namespace {

using import::ImportedModel;
using import::Setting;

/// Anything larger is a file of weights, named by mistake.
constexpr uintmax_t largestConfig = 64 << 20;

struct ImportOptions {
  std::string config;
  std::string folder;
  std::vector<std::string> includeFolders;
  bool force = false;
  bool list = false;
};

fs::path findConfig(fs::path path) {
  std::error_code absent;
  if (fs::is_directory(path, absent))
    path /= "config.json";
  if (fs::is_regular_file(path, absent) && fs::file_size(path) > largestConfig)
    throw InputError(fmt::format("'{}' is too large to be a config.json", path.string()));
  return path;
}

/// A line for each setting that a config can change and that `wanted` accepts.
std::string listSettings(const ImportedModel &model,
                         llvm::function_ref<bool(const std::string &)> wanted) {
  std::string lines;
  for (const auto &[name, setting] : model.settings)
    if (setting.origin != Setting::Origin::Constant && wanted(name))
      lines += fmt::format("\n  {} = {}: {}", name, import::spell(setting.value), setting.source());
  return lines;
}

/// Restates a spec's error in the config's terms.
[[noreturn]] void blameConfig(const ImportedModel &model, const fs::path &config,
                              const std::string &specName, llvm::StringRef error) {
  auto [message, source] = error.split("error: ").second.split('\n');
  auto keysIn = [&](llvm::StringRef text) {
    return listSettings(model, [&](const std::string &name) {
      return llvm::Regex("[^A-Za-z0-9_]" + llvm::Regex::escape(name) + "[^A-Za-z0-9_]").match(text);
    });
  };
  std::string keys = keysIn(source);
  throw InputError(fmt::format("{}: {}'s {} cannot honour these values: {}{}\nCorrect them in the "
                               "config. If they are right, the model needs a template of its own.",
                               config.string(), model.name, specName, message.str(),
                               keys.empty() ? keysIn(model.specs.at(specName)) : keys));
}

/// Loads each spec before anything is written, and returns a line on each.
std::string checkSpecs(const ImportedModel &model, const fs::path &config, const fs::path &folder,
                       const std::vector<fs::path> &specFolders) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  LoadOptions options;
  options.includeFolders = specFolders;
  std::string lines;
  for (const auto &[name, text] : model.specs) {
    try {
      Spec spec = loadSpecText(context, text, specFolders.front() / name, options);
      lines +=
          fmt::format("\n  {}: {}", (folder / name).string(), fmt::join(spec.kernelNames, ", "));
    } catch (const SpecError &error) {
      blameConfig(model, config, name, error.what());
    }
  }
  return lines;
}

void writeSpecs(const ImportedModel &model, const fs::path &folder, bool force) {
  std::map<std::string, std::string> files = model.specs;
  files.insert(model.libraries.begin(), model.libraries.end());
  std::string edited;
  for (const auto &[name, text] : files)
    if (!force && fs::exists(folder / name) && !import::isUnedited(readFile(folder / name)))
      edited += "\n  " + (folder / name).string();
  if (!edited.empty())
    throw InputError("these files were edited, or not written by kgen import. Choose another "
                     "folder, or replace them with --force:" +
                     edited);
  FileTransaction transaction;
  for (const auto &[name, text] : files)
    transaction.add(folder / name, {text});
  transaction.commit();
}

void warnOfLeftovers(const ImportedModel &model, const fs::path &folder) {
  for (const fs::directory_entry &entry : fs::directory_iterator(folder))
    if (entry.path().extension() == ".kgen" && !model.specs.contains(entry.path().filename()) &&
        entry.is_regular_file() && import::isUnedited(readFile(entry.path())))
      fmt::print(stderr, "kgen: warning: '{}' is from an earlier import, and not of this model\n",
                 entry.path().string());
}

std::string quotedForShell(const fs::path &path) {
  std::string text = path.string().starts_with('-') ? "./" + path.string() : path.string();
  if (llvm::Regex("^[A-Za-z0-9_./+-]+$").match(text))
    return text;
  return fmt::format("'{}'", llvm::join(llvm::split(text, '\''), "'\\''"));
}

void importConfig(const ImportOptions &options) {
  std::vector<fs::path> specFolders(options.includeFolders.begin(), options.includeFolders.end());
  for (const fs::path &folder : specFolders)
    if (!fs::is_directory(folder))
      throw InputError(fmt::format("-I {}: there is no such folder", folder.string()));
  specFolders.push_back(installedSpecs());
  import::Catalog catalog(specFolders);
  if (options.list)
    return fmt::print("{}\n", fmt::join(catalog.modelTypes(), "\n"));
  if (options.config.empty() || options.folder.empty())
    throw UsageError("name a config and a folder for the specs: kgen import CONFIG -o DIR");

  fs::path config = findConfig(options.config);
  fs::path folder = options.folder;
  ImportedModel model = import::importModel(catalog, readFile(config), config.string());
  std::string specLines = checkSpecs(model, config, folder, specFolders);
  writeSpecs(model, folder, options.force);
  warnOfLeftovers(model, folder);
  for (const std::string &warning : model.warnings)
    fmt::print(stderr, "kgen: warning: {}\n", warning);

  fmt::print("Found {}:{}\n", model.name, listSettings(model, [](auto &) { return true; }));
  for (const std::string &note : model.notes)
    fmt::print("Note: {}\n", note);
  fmt::print("Wrote:{}\nTo build them:\n  kgen build", specLines);
  for (const auto &[name, text] : model.specs)
    fmt::print(" {}", quotedForShell(folder / name));
  fmt::print(" -t xpu,cpu,cuda,ref -o {}\n", quotedForShell(folder / "kernels"));
}

} // namespace

void addImportCommand(Command kgen) {
  Command command = kgen.subcommand("import", "Write the specs of a Hugging Face checkpoint");
  ImportOptions &options = command.runs(importConfig);
  command.option("CONFIG", "PATH", options.config, "A config.json, or the folder that holds one");
  command.option("-o,--output", "DIR", options.folder, "The folder to write the specs to");
  command.option("-I", "DIR", options.includeFolders, "Also look here for models/ and templates/");
  command.flag("--force", options.force, "Replace specs even if they were edited");
  command.flag("--list", options.list, "Only print the known model types");
  command.example("kgen import DeepSeek-V4-Flash/config.json -o specs/deepseek_v4");
}

} // namespace kgen
