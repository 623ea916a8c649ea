#include "compiler/execute/HostCode.h"

#include "support/Error.h"
#include "support/Files.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/TargetSelect.h"

#include <dlfcn.h>
#include <unistd.h>

namespace kgen {
namespace {

/// Where the compiler, and then its assembler and linker, are looked for.
std::string searchPath() {
  const char *path = std::getenv("PATH");
  return (path && *path ? std::string(path) + ":" : "") + "/usr/local/bin:/usr/bin:/bin";
}

template <class T>
T valueOrBug(llvm::Expected<T> result) {
  if (!result)
    bug("cannot load the cpu code: " + llvm::toString(result.takeError()));
  return std::move(*result);
}

std::shared_ptr<void> loadObject(const Variant &variant, size_t index, Descriptor &descriptor) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  std::shared_ptr jit = valueOrBug(
      llvm::orc::LLJITBuilder().setPlatformSetUp(llvm::orc::setUpInactivePlatform).create());
  if (llvm::Error error = jit->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(variant.code)))
    bug("cannot load the cpu code: " + llvm::toString(std::move(error)));
  descriptor.link(index, [&](const char *entry) {
    return valueOrBug(jit->lookup(entry)).toPtr<kgen_host_function>();
  });
  return jit;
}

void compileSharedLibrary(const std::string &source, const std::string &library,
                          const std::string &log) {
  std::string compiler = findCxxCompiler(), path = "PATH=" + searchPath(), failure;
  std::vector<llvm::StringRef> environment = {path};
  for (char **variable = environ; *variable; ++variable)
    if (!llvm::StringRef(*variable).starts_with("PATH="))
      environment.emplace_back(*variable);
  int status = llvm::sys::ExecuteAndWait(
      compiler, {compiler, "-std=c++17", "-O2", "-pipe", "-shared", "-fPIC", source, "-o", library},
      environment, {llvm::StringRef(), log, log}, 0, 0, &failure);
  if (status < 0)
    throw UnavailableError(fmt::format("cannot run {}: {}", compiler, failure));
  if (status == 0)
    return;
  std::string output = readFile(log).substr(0, 4000);
  std::string message = fmt::format("{} cannot compile the ref code:\n{}", compiler, output);
  if (llvm::StringRef(output).contains(": error: ") && llvm::StringRef(output).contains(source))
    bug(message);
  throw UnavailableError(message);
}

std::shared_ptr<void> loadSource(const Variant &variant, size_t index, Descriptor &descriptor) {
  // The entries are hidden, so export a pointer to each.
  std::string exports;
  const kgen_variant &described = descriptor.kernel().variants[index];
  for (const kgen_entry &entry : llvm::ArrayRef(described.entries, described.entry_count))
    exports += fmt::format("\nextern \"C\" {{ auto *kgen_address_of_{0} = {0}; }}\n", entry.name);

  llvm::SmallString<128> folder;
  if (std::error_code error = llvm::sys::fs::createUniqueDirectory("kgen-ref", folder))
    throw UnavailableError("ref needs a temporary folder to compile in: " + error.message());
  llvm::scope_exit removeFolder([&] {
    std::error_code ignored;
    std::filesystem::remove_all(folder.c_str(), ignored);
  });
  std::string stem = (folder + "/ref").str();
  writeFile(stem + ".cpp", {variant.code, exports});
  compileSharedLibrary(stem + ".cpp", stem + ".so", stem + ".log");

  void *handle = dlopen((stem + ".so").c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle)
    throw UnavailableError(fmt::format("cannot load the compiled ref code: {}", dlerror()));
  std::shared_ptr<void> library(handle, dlclose);
  descriptor.link(index, [&](const char *entry) {
    void *address = dlsym(handle, fmt::format("kgen_address_of_{}", entry).c_str());
    expect(address != nullptr, "the ref library lacks an entry");
    return *static_cast<kgen_host_function *>(address);
  });
  return library;
}

} // namespace

std::string findCxxCompiler() {
  std::string path = searchPath();
  llvm::SmallVector<llvm::StringRef> folders;
  llvm::StringRef(path).split(folders, ':', -1, /*KeepEmpty=*/false);
  for (llvm::StringRef name : {"c++", "g++", "clang++"})
    if (auto found = llvm::sys::findProgramByName(name, folders))
      return *found;
  throw UnavailableError("ref needs a C++ compiler, and none of c++, g++ and clang++ was found");
}

std::shared_ptr<void> loadHostCode(const CompiledKernel &kernel, size_t index,
                                   Descriptor &descriptor) {
  const Variant &variant = kernel.variants[index];
  return variant.target == Target::Cpu ? loadObject(variant, index, descriptor)
                                       : loadSource(variant, index, descriptor);
}

} // namespace kgen
