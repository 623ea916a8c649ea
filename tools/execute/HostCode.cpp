#include "tools/execute/HostCode.h"

#include "compiler/support/Error.h"
#include "compiler/support/Files.h"
#include "compiler/support/Workbench.h"

#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/TargetSelect.h"

#include <cstring>
#include <dlfcn.h>

namespace kgen {
namespace {

/// Where the compiler, and then its assembler and linker, are looked for.
std::string searchPath() {
  const char *path = std::getenv("PATH");
  return (path && *path ? std::string(path) + ":" : "") + "/usr/local/bin:/usr/bin:/bin";
}

[[noreturn]] void failToLoad(const std::string &cause) {
  for (int error : {ENOMEM, EMFILE, EAGAIN})
    if (llvm::StringRef(cause).contains(std::strerror(error)))
      throw InputError("cannot load the cpu code: " + describeShortage(error));
  bug("cannot load the cpu code: " + cause);
}

std::shared_ptr<void> loadObject(const Variant &variant, size_t index, Descriptor &descriptor) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  auto made = llvm::orc::LLJITBuilder().setPlatformSetUp(llvm::orc::setUpInactivePlatform).create();
  if (!made)
    failToLoad(llvm::toString(made.takeError()));
  std::shared_ptr jit = std::move(*made);
  // A failed look-up says only that it failed. The cause comes this way.
  auto causes = std::make_shared<std::string>();
  jit->getExecutionSession().setErrorReporter(
      [causes](llvm::Error error) { *causes += llvm::toString(std::move(error)) + ". "; });
  if (llvm::Error error = jit->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(variant.code)))
    failToLoad(llvm::toString(std::move(error)));
  descriptor.link(index, [&](const char *entry) {
    auto address = jit->lookup(entry);
    if (!address)
      failToLoad(*causes + llvm::toString(address.takeError()));
    return address->template toPtr<kgen_host_function>();
  });
  return jit;
}

void compileSharedLibrary(const Workbench &bench, const std::string &source,
                          const std::string &library) {
  std::string compiler = findCxxCompiler();
  auto [succeeded, output] =
      bench.run({compiler, "-std=c++17", "-O2", "-pipe", "-shared", "-fPIC", source, "-o", library},
                {"PATH=" + searchPath()});
  if (succeeded)
    return;
  std::string message =
      fmt::format("{} cannot compile the ref code:\n{}", compiler, output.substr(0, 4000));
  if (llvm::StringRef(output).contains(": error: ") && llvm::StringRef(output).contains(source))
    bug(message);
  throw UnavailableError(message);
}

std::shared_ptr<void> loadSource(const Variant &variant, size_t index, Descriptor &descriptor) try {
  // The entries are hidden, so export a pointer to each.
  std::string exports;
  const kgen_variant &described = descriptor.kernel().variants[index];
  for (const kgen_entry &entry : llvm::ArrayRef(described.entries, described.entry_count))
    exports += fmt::format("\nextern \"C\" {{ auto *kgen_address_of_{0} = {0}; }}\n", entry.name);

  Workbench bench;
  std::string stem = bench.path("ref");
  writeFile(stem + ".cpp", {variant.code, exports});
  compileSharedLibrary(bench, stem + ".cpp", stem + ".so");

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
} catch (const Workbench::NoFolder &error) {
  throw UnavailableError(std::string("ref ") + error.what());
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
