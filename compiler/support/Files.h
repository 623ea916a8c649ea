// Reading files, replacing them safely, and finding those that are installed with kgen.
// Failures are InputErrors that name the file and the cause.
#pragma once

#include "compiler/support/Exit.h"

#include "llvm/ADT/ArrayRef.h"

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace kgen {

std::string readFile(const std::filesystem::path &path);

/// Changes a set of files together. Nothing changes until `commit`, which only renames, and undoes
/// them all if one fails. A kill leaves each file whole. Missing folders are created.
class FileTransaction {
public:
  FileTransaction() = default;
  FileTransaction(const FileTransaction &) = delete;
  FileTransaction &operator=(const FileTransaction &) = delete;
  /// Removes whatever was not committed.
  ~FileTransaction();

  /// Stages the concatenation of `pieces`. Returns false, and leaves the file untouched, if it
  /// already holds those bytes.
  bool add(const std::filesystem::path &path, llvm::ArrayRef<std::string_view> pieces);
  void remove(const std::filesystem::path &path);
  void commit();

  /// Waits for any other transaction that has locked this folder, and holds it until destroyed.
  void lock(const std::filesystem::path &folder);

private:
  struct Staged {
    std::filesystem::path temporary; ///< Empty for a removal.
    std::filesystem::path destination;
    std::filesystem::path earlier; ///< A copy of what the destination held, if anything.
  };

  void prepareFolder(const std::filesystem::path &folder);
  void stage(Staged file);
  /// Safe in a signal handler.
  void discard() const;

  std::vector<Staged> staged;
  std::vector<std::filesystem::path> createdFolders;
  int lockedFolder = -1;
  OnSuddenExit onSuddenExit{[this] { discard(); }};
};

/// Whether `path` is a file that holds exactly the concatenation of `pieces`.
bool fileHolds(const std::filesystem::path &path, llvm::ArrayRef<std::string_view> pieces);

/// A transaction of one file. Returns whether it changed.
bool writeFile(const std::filesystem::path &path, llvm::ArrayRef<std::string_view> pieces);
inline bool writeFile(const std::filesystem::path &path, std::string_view contents) {
  return writeFile(path, llvm::ArrayRef(contents));
}

/// A path below the folder that holds `bin/kgen`. The build tree has the layout of an installation.
std::filesystem::path installedPath(const std::filesystem::path &relative);

/// The specs that ship with kgen.
inline std::filesystem::path installedSpecs() { return installedPath("share/kgen/specs"); }

} // namespace kgen
