#include "runtime/sim/xe2/Ocloc.h"

#include "runtime/sim/Driver.h"
#include "runtime/sim/Settings.h"

#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <fstream>
#include <spawn.h>
#include <sstream>
#include <sys/wait.h>
#include <unistd.h>

namespace kgen::sim::xe2 {
namespace {

namespace fs = std::filesystem;

constexpr const char *device = "bmg";

std::string readFile(const fs::path &path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

[[noreturn]] void refuseFolder(const fs::path &folder, const std::string &cause) {
  throw Refusal{ZE_RESULT_ERROR_UNINITIALIZED, "the cache " + folder.string() +
                                                   " cannot be written (" + cause +
                                                   "). Set KGEN_SIM_CACHE to a folder that can"};
}

fs::path cacheFolder() {
  if (std::string chosen = environment("KGEN_SIM_CACHE"); !chosen.empty())
    return fs::absolute(chosen);
  if (std::string caches = environment("XDG_CACHE_HOME"); !caches.empty())
    return fs::path(caches) / "kgen/bmg";
  return fs::absolute(fs::path(environment("HOME")) / ".cache/kgen/bmg");
}

/// A folder for ocloc's files. It lies in the cache, so that renaming a result into that is atomic.
class Workbench {
public:
  Workbench() {
    std::error_code error;
    fs::create_directories(cacheFolder(), error);
    std::string pattern = cacheFolder() / "unfinished-XXXXXX";
    if (error || !mkdtemp(pattern.data()))
      refuseFolder(cacheFolder(), error ? error.message() : std::strerror(errno));
    folder = pattern;
  }
  ~Workbench() {
    std::error_code ignored;
    fs::remove_all(folder, ignored);
  }
  Workbench(const Workbench &) = delete;
  Workbench &operator=(const Workbench &) = delete;

  void write(const char *name, std::string_view bytes) const {
    if (!(std::ofstream(folder / name, std::ios::binary) << bytes << std::flush))
      refuseFolder(cacheFolder(), std::strerror(errno));
  }

  /// Whether it succeeded. What it printed is then in `output`.
  bool run(const fs::path &program, std::vector<const char *> arguments) {
    arguments.insert(arguments.begin(), program.c_str());
    arguments.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "log", O_WRONLY | O_CREAT | O_TRUNC,
                                     0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    pid_t child = 0;
    int status = posix_spawn(&child, program.c_str(), &actions, nullptr,
                             const_cast<char **>(arguments.data()), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (status != 0) {
      output = std::strerror(status);
      return false;
    }
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    output = readFile(folder / "log");
    return status == 0;
  }

  fs::path folder;
  std::string output;
};

[[noreturn]] void refuseOcloc(const std::string &cause) {
  throw Refusal{ZE_RESULT_ERROR_UNINITIALIZED,
                "Intel's GPU compiler ocloc " + cause +
                    ". In kgen's checkout, `./dev demo` will install it. Elsewhere, install "
                    "intel-ocloc 24.35 or later, and put it on PATH or set KGEN_OCLOC"};
}

/// Looks where the kgen command does.
fs::path findOcloc() {
  std::error_code ignored;
  if (const char *chosen = std::getenv("KGEN_OCLOC")) {
    if (!fs::is_regular_file(chosen, ignored))
      refuseOcloc("was not found, as KGEN_OCLOC names no file: " + std::string(chosen));
    return fs::canonical(chosen);
  }
  std::vector<fs::path> folders = searchPath("PATH");
  if (Dl_info self; dladdr(device, &self))
    folders.insert(folders.begin(), fs::path(self.dli_fname).parent_path() / "../libexec/kgen");
  for (const fs::path &folder : folders)
    if (fs::is_regular_file(folder / "ocloc", ignored))
      return fs::canonical(folder / "ocloc");
  refuseOcloc("was not found");
}

struct Ocloc {
  Ocloc() {
    Workbench bench;
    if (!bench.run(path, {"ids", device}) || !bench.run(path, {"--version"}))
      refuseOcloc("at " + path.string() + " does not run, or is too old to know Battlemage (" +
                  bench.output.substr(0, bench.output.find('\n')) + ")");
    identity = bench.output + std::to_string(fs::last_write_time(path).time_since_epoch().count());
  }

  fs::path path = findOcloc();
  std::string identity;
};

const Ocloc &ocloc() {
  static const auto *found = new Ocloc;
  return *found;
}

bool isNeeded(const std::string &section) {
  return section.ends_with(".asm") || section == ".ze_info" || section.starts_with(".data") ||
         section.starts_with(".rel.data");
}

/// The sections of the `module.bin` that `make` leaves on a workbench. `key` is all that it uses.
template <class Make>
Sections cachedSections(const std::string &key, Make make) {
  std::string name = std::to_string(std::hash<std::string>()(ocloc().identity + key));
  fs::path entry = cacheFolder() / (name + "-" + std::to_string(key.size()));
  if (!fs::exists(entry / ".ze_info")) {
    Workbench bench;
    make(bench);
    if (!bench.run(ocloc().path,
                   {"disasm", "-file", "module.bin", "-device", device, "-dump", "d"}))
      throw Refusal{ZE_RESULT_ERROR_INVALID_NATIVE_BINARY, bench.output};
    for (const auto &file : fs::directory_iterator(bench.folder / "d"))
      if (!isNeeded(file.path().filename()))
        fs::remove(file);
    std::error_code anotherProcessWasFirst;
    fs::rename(bench.folder / "d", entry, anotherProcessWasFirst);
  }
  if (!fs::exists(entry / ".ze_info"))
    throw Refusal{ZE_RESULT_ERROR_MODULE_BUILD_FAILURE,
                  "the cache's entry " + entry.string() + " is damaged: delete it"};
  Sections sections;
  for (const auto &file : fs::directory_iterator(entry))
    sections[file.path().filename()] = readFile(file);
  return sections;
}

} // namespace

void requireOcloc() { ocloc(); }

Sections compileAndDisassemble(std::string_view spirv, const std::string &options) {
  return cachedSections(options + '\0' + std::string(spirv), [&](Workbench &bench) {
    bench.write("module.spv", spirv);
    if (!bench.run(ocloc().path,
                   {"compile", "-spirv_input", "-file", "module.spv", "-device", device, "-options",
                    options.c_str(), "-output", "module", "-output_no_suffix", "-exclude_ir"}))
      throw Refusal{ZE_RESULT_ERROR_MODULE_BUILD_FAILURE, bench.output};
  });
}

Sections disassemble(std::string_view binary) {
  return cachedSections(std::string(binary),
                        [&](Workbench &bench) { bench.write("module.bin", binary); });
}

} // namespace kgen::sim::xe2
