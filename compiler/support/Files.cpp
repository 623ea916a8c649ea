#include "compiler/support/Files.h"

#include "compiler/support/Error.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

#include <fmt/format.h>

#include <csignal>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace kgen {
namespace fs = std::filesystem;
namespace {

/// A temporary file's name is this, the writer's process id, a dash and a number.
constexpr llvm::StringLiteral temporaryPrefix = ".kgen-partial-";

[[noreturn]] void fail(std::string_view action, const fs::path &path, std::error_code cause) {
  throw InputError(fmt::format("cannot {} '{}': {}", action, path.string(), cause.message()));
}

std::error_code writePieces(const fs::path &path, llvm::ArrayRef<std::string_view> pieces) {
  int file = ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (file < 0)
    return llvm::errnoAsErrorCode();
  for (std::string_view rest : pieces) {
    while (!rest.empty()) {
      ssize_t written = ::write(file, rest.data(), rest.size());
      if (written < 0 && errno != EINTR) {
        std::error_code cause = llvm::errnoAsErrorCode();
        ::close(file);
        return cause;
      }
      rest.remove_prefix(std::max<ssize_t>(written, 0));
    }
  }
  return ::close(file) == 0 ? std::error_code() : llvm::errnoAsErrorCode();
}

/// Removes the temporary files of writers that were killed.
void removeOrphans(const fs::path &folder) {
  std::error_code ignored;
  for (const fs::directory_entry &entry : fs::directory_iterator(folder, ignored)) {
    std::string name = entry.path().filename();
    llvm::StringRef rest = name;
    pid_t writer = 0;
    if (rest.consume_front(temporaryPrefix) && !rest.consumeInteger(10, writer) &&
        ::kill(writer, 0) != 0 && errno == ESRCH)
      fs::remove(entry.path(), ignored);
  }
}

fs::path temporaryIn(const fs::path &folder) {
  static std::atomic<unsigned> count;
  return folder / fmt::format("{}{}-{}", temporaryPrefix.data(), ::getpid(), count++);
}

/// With no source, this removes the destination.
std::error_code moveOrRemove(const fs::path &source, const fs::path &destination) {
  std::error_code cause;
  if (source.empty())
    fs::remove(destination, cause);
  else
    fs::rename(source, destination, cause);
  return cause;
}

} // namespace

std::string readFile(const fs::path &path) {
  auto buffer = llvm::MemoryBuffer::getFile(path.string());
  if (!buffer)
    fail("read", path, buffer.getError());
  return (*buffer)->getBuffer().str();
}

bool fileHolds(const fs::path &path, llvm::ArrayRef<std::string_view> pieces) {
  uintmax_t size = 0;
  for (std::string_view piece : pieces)
    size += piece.size();
  std::error_code missing;
  if (fs::file_size(path, missing) != size || missing)
    return false;
  auto buffer = llvm::MemoryBuffer::getFile(path.string(), false, false);
  if (!buffer)
    return false;
  llvm::StringRef rest = (*buffer)->getBuffer();
  return llvm::all_of(pieces, [&](std::string_view piece) { return rest.consume_front(piece); });
}

FileTransaction::~FileTransaction() {
  discard();
  if (lockedFolder >= 0)
    ::close(lockedFolder);
}

void FileTransaction::discard() const {
  for (const Staged &file : staged) {
    ::unlink(file.temporary.c_str());
    ::unlink(file.earlier.c_str());
  }
  for (const fs::path &folder : llvm::reverse(createdFolders))
    ::rmdir(folder.c_str());
}

void FileTransaction::stage(Staged file) {
  BlockedSignals blocked;
  staged.push_back(std::move(file));
}

void FileTransaction::lock(const fs::path &folder) {
  prepareFolder(fs::weakly_canonical(fs::absolute(folder)));
  lockedFolder = ::open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  ::flock(lockedFolder, LOCK_EX); // Some network file systems have no locks, and go without.
}

void FileTransaction::remove(const fs::path &path) { stage({{}, path, {}}); }

void FileTransaction::prepareFolder(const fs::path &folder) {
  std::error_code cause;
  if (fs::is_directory(folder, cause))
    return;
  prepareFolder(folder.parent_path());
  BlockedSignals blocked;
  if (fs::create_directory(folder, cause))
    createdFolders.push_back(folder);
  else if (cause)
    fail("create the folder", folder, cause);
}

bool FileTransaction::add(const fs::path &path, llvm::ArrayRef<std::string_view> pieces) {
  std::error_code cause;
  fs::file_status earlier = fs::status(path, cause);
  if (fs::is_directory(earlier))
    fail("write", path, std::make_error_code(std::errc::is_a_directory));
  if (fs::is_other(earlier)) { // A pipe or a device cannot be replaced.
    if (std::error_code unwritten = writePieces(path, pieces))
      fail("write", path, unwritten);
    return true;
  }
  if (fileHolds(path, pieces))
    return false;

  // Resolving links first keeps them, and replaces what they point to.
  fs::path destination = fs::weakly_canonical(fs::absolute(path, cause), cause);
  if (cause)
    fail("write", path, cause);
  fs::path folder = destination.parent_path();
  prepareFolder(folder);
  if (staged.empty() || staged.back().destination.parent_path() != folder)
    removeOrphans(folder);

  fs::path temporary = temporaryIn(folder);
  stage({temporary, destination, {}});
  if (std::error_code unwritten = writePieces(temporary, pieces))
    fail("write", path, unwritten);
  if (fs::exists(earlier))
    fs::permissions(temporary, earlier.permissions(), cause);
  return true;
}

void FileTransaction::commit() {
  BlockedSignals blocked; // An interrupt waits until the set is complete.

  // Nothing can fail after the last change, so it needs no way back.
  for (Staged &file : staged) {
    std::error_code cause;
    if (&file == &staged.back() || !fs::is_regular_file(file.destination, cause))
      continue;
    file.earlier = temporaryIn(file.destination.parent_path());
    if (!fs::copy_file(file.destination, file.earlier, cause))
      fail("write a copy of", file.destination, cause);
    fs::last_write_time(file.earlier, fs::last_write_time(file.destination));
  }

  for (auto [done, file] : llvm::enumerate(staged)) {
    std::error_code cause = moveOrRemove(file.temporary, file.destination);
    if (!cause)
      continue;
    std::string unrestored;
    for (const Staged &changed : llvm::ArrayRef(staged).take_front(done))
      if (moveOrRemove(changed.earlier, changed.destination))
        unrestored += fmt::format("\n  '{}' could not be put back", changed.destination.string());
    throw InputError(fmt::format("cannot replace '{}': {}{}", file.destination.string(),
                                 cause.message(), unrestored));
  }
  std::error_code ignored;
  for (const Staged &file : std::exchange(staged, {}))
    fs::remove(file.earlier, ignored);
  createdFolders.clear();
}

bool writeFile(const fs::path &path, llvm::ArrayRef<std::string_view> pieces) {
  FileTransaction transaction;
  bool changed = transaction.add(path, pieces);
  transaction.commit();
  return changed;
}

fs::path installedPath(const fs::path &relative) {
  fs::path binary = llvm::sys::fs::getMainExecutable("kgen", nullptr);
  return binary.parent_path().parent_path() / relative;
}

} // namespace kgen
