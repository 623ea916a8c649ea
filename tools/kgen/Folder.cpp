#include "tools/kgen/Folder.h"

#include "compiler/emit/Ownership.h"
#include "compiler/support/Error.h"
#include "compiler/support/Files.h"

#include <fmt/format.h>

namespace kgen {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view secondName = "rename one, or build it with --name PREFIX";

class Survey {
public:
  Survey(fs::path place, llvm::ArrayRef<Library> built)
      : folder(std::move(place)), libraries(built) {
    std::error_code missing;
    for (const fs::directory_entry &entry : fs::directory_iterator(folder, missing)) {
      // A user's own JSON may be huge or unreadable. A manifest has a header beside it.
      std::string name = entry.path().stem();
      bool mayBeManifest = isRebuilt(name) || holdsGenerated(name + ".h");
      if (entry.path().extension() == ".json" && mayBeManifest && entry.is_regular_file(missing))
        if (std::optional<ManifestSummary> manifest = readManifest(readFile(entry.path())))
          manifests[name] = std::move(*manifest);
    }
  }

  void refuseClashes(llvm::ArrayRef<OutputFile> files) const {
    for (const auto &[name, staying] : manifests) {
      if (isRebuilt(name))
        continue;
      std::string otherwise = fmt::format("If {} no longer has it, rebuild that first, or delete "
                                          "the files that '{}' lists, and itself",
                                          staying.specFile, (folder / (name + ".json")).string());
      for (const Library &library : libraries)
        for (const CompiledKernel &kernel : library.kernels)
          if (llvm::is_contained(staying.symbols, kernel.symbol))
            throw InputError(fmt::format("{} and {} would both put a kernel '{}' into '{}'; {}. {}",
                                         staying.specFile, library.specFile, kernel.symbol,
                                         folder.string(), secondName, otherwise));
      for (const OutputFile &file : files)
        if (llvm::is_contained(staying.files, file.path))
          throw InputError(fmt::format("{} and this build would both write '{}'; {}",
                                       staying.specFile, (folder / file.path).string(),
                                       secondName));
    }
  }

  void refuseUsersFiles(llvm::ArrayRef<OutputFile> files) const {
    std::string foreign;
    for (const OutputFile &file : files)
      if (fs::path path = folder / file.path; holdsAnything(path) && !fileHolds(path, {file.bytes}))
        foreign += isOurs(file.path) ? "" : "\n  " + path.string();
    if (!foreign.empty())
      throw InputError("kgen did not write these files, and will not replace them. Give -o a "
                       "folder of its own, or move them" +
                       foreign);
  }

  std::vector<fs::path> leftovers(llvm::ArrayRef<OutputFile> files) const {
    std::vector<fs::path> found;
    for (const auto &[library, manifest] : manifests)
      for (const std::string &name : manifest.files)
        if (isRebuilt(library) && !isListedByAnother(name) &&
            llvm::none_of(files, [&](const OutputFile &file) { return file.path == name; }) &&
            fs::is_regular_file(folder / name) && isOurs(name))
          found.push_back(folder / name);
    return found;
  }

private:
  bool isRebuilt(const std::string &name) const {
    return llvm::any_of(libraries, [&](const Library &library) { return library.name == name; });
  }

  bool isListedByAnother(const std::string &file) const {
    return llvm::any_of(manifests, [&](const auto &entry) {
      return !isRebuilt(entry.first) && llvm::is_contained(entry.second.files, file);
    });
  }

  /// Build systems create empty files to stand for their outputs.
  static bool holdsAnything(const fs::path &path) {
    std::error_code missing;
    return fs::is_regular_file(path, missing) && fs::file_size(path, missing) > 0;
  }

  bool holdsGenerated(const std::string &name) const {
    return holdsAnything(folder / name) && isGeneratedText(readFile(folder / name));
  }

  bool isOurs(const std::string &name) const {
    if (name.ends_with(".json"))
      return manifests.contains(fs::path(name).stem());
    if (!isBinaryFile(name))
      return holdsGenerated(name);
    // Some users vendor a folder without its manifests.
    return llvm::any_of(libraries, [&](const Library &library) {
      auto manifest = manifests.find(library.name);
      return manifest != manifests.end() ? llvm::is_contained(manifest->second.files, name)
                                         : holdsGenerated(library.name + ".h");
    });
  }

  fs::path folder;
  llvm::ArrayRef<Library> libraries;
  std::map<std::string, ManifestSummary> manifests;
};

} // namespace

std::vector<fs::path> surveyFolder(const fs::path &folder, llvm::ArrayRef<Library> libraries,
                                   llvm::ArrayRef<OutputFile> files) {
  Survey survey(folder, libraries);
  survey.refuseClashes(files);
  survey.refuseUsersFiles(files);
  return survey.leftovers(files);
}

} // namespace kgen
