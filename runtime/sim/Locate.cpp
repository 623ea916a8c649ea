// Where Intel's CPU OpenCL runtime may be. Its PyPI package registers no usable ICD file, so Python
// environments are searched directly.
#include "runtime/sim/Driver.h"
#include "runtime/sim/OpenCl.h"
#include "runtime/sim/Settings.h"

#include <cstdlib>
#include <dlfcn.h>
#include <filesystem>
#include <fstream>

namespace kgen::sim {
namespace {

namespace fs = std::filesystem;

constexpr const char *libraryName = "libintelocl.so";

std::vector<fs::path> libraryFolders() {
  std::vector<fs::path> folders = searchPath("LD_LIBRARY_PATH");
  if (Dl_info self; dladdr(libraryName, &self))
    folders.push_back(fs::path(self.dli_fname).parent_path());
  for (const char *variable : {"VIRTUAL_ENV", "CONDA_PREFIX"})
    for (const fs::path &prefix : searchPath(variable))
      folders.push_back(prefix / "lib");
#ifdef KGEN_SIM_OPENCL_FOLDER
  folders.emplace_back(KGEN_SIM_OPENCL_FOLDER);
#endif
  for (const fs::path &programs : searchPath("PATH"))
    folders.push_back(programs / "../lib");
  for (const fs::path &home : searchPath("HOME"))
    folders.push_back(home / ".local/lib");
  folders.emplace_back("/opt/intel/oneapi/compiler/latest/lib");

  std::error_code ignored;
  for (const auto &file : fs::directory_iterator("/etc/OpenCL/vendors", ignored))
    if (std::string library; std::getline(std::ifstream(file.path()), library))
      if (fs::path(library).is_absolute())
        folders.push_back(fs::path(library).parent_path());
  return folders;
}

[[noreturn]] void refuse(const std::string &cause) {
  throw Refusal{ZE_RESULT_ERROR_UNINITIALIZED,
                "Intel's CPU OpenCL runtime " + cause +
                    ". Run `pip install intel-opencl-rt intel-cmplr-lib-rt`, or set "
                    "KGEN_SIM_OPENCL to the path of a libintelocl.so that works"};
}

std::string findLibrary() {
  std::error_code ignored;
  if (std::string chosen = environment("KGEN_SIM_OPENCL"); !chosen.empty()) {
    if (!fs::is_regular_file(chosen, ignored))
      refuse("was not found, as KGEN_SIM_OPENCL names no file: " + chosen);
    return fs::absolute(chosen);
  }
  for (const fs::path &folder : libraryFolders())
    if (fs::is_regular_file(folder / libraryName, ignored))
      return folder / libraryName;
  refuse("was not found");
}

} // namespace

std::string locateOpenCl() {
  std::string path = findLibrary();
  // This pass of the runtime's compiler aborts on some valid kernels.
  setenv("CL_CONFIG_LLVM_OPTIONS", "-x86-disable-avoid-SFB", 0);
  // Only loading shows that all it needs is there: its PyPI package does not ask for all of it.
  void *library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library || !dlsym(library, "clGetPlatformIDs"))
    refuse("at " + path + " does not load (" + dlerror() + ")");
  return path;
}

} // namespace kgen::sim
