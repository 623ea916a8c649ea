#include "compiler/emit/Emit.h"

#include "compiler/emit/Names.h"
#include "compiler/emit/Ownership.h"
#include "compiler/emit/Parts.h"
#include "compiler/emit/Torch.h"
#include "compiler/support/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Support/Path.h"

namespace kgen {
namespace emit {

std::string stampOf(const Library &library) {
  return fmt::format("kgen {}; spec {}, sha256 {}; options: {}", KGEN_VERSION, library.specFile,
                     library.specHash, llvm::join(library.options, " "));
}

std::string lastingStampOf(const Library &library) {
  return fmt::format("kgen {}; spec {}; options: {}", KGEN_VERSION, library.specFile,
                     llvm::join(library.options, " "));
}

std::vector<KernelCases> entryPointsOf(const Library &library) {
  std::vector<KernelCases> all;
  for (KernelCases rest = library.kernels; !rest.empty(); rest = rest.drop_front(all.back().size()))
    all.push_back(rest.take_while(
        [&](const CompiledKernel &each) { return each.name == rest.front().name; }));
  return all;
}

std::vector<std::pair<std::string, std::string>> builtParametersOf(const CompiledKernel &kernel) {
  auto parameters = kernel.parameters;
  for (auto &[name, value] : parameters)
    for (const ParameterInfo &open : openParametersOf(kernel))
      if (open.name == name)
        value = open.built;
  return parameters;
}

std::string codeFileOf(const Library &library, const CompiledKernel &kernel,
                       const Variant &variant) {
  if (variant.target == Target::Cpu)
    return library.name + ".a";
  if (variant.target == Target::Ref)
    return library.name + ".ref.cpp";
  return fmt::format("{}.{}.{}", fileStemOf(kernel), variant.name,
                     variant.target == Target::Xpu ? "spv" : "ptx");
}

static std::string commentOf(llvm::StringRef stamp) {
  return "// Generated; do not edit.\n// " + commentLine(stamp) + "\n";
}

std::string codeTextOf(const Library &library, const Variant &variant) {
  if (variant.target != Target::Cuda)
    return variant.code;
  // The driver refuses anything but ASCII, in comments too.
  std::string stamp = lastingStampOf(library);
  std::ranges::replace_if(stamp, [](char c) { return !llvm::isASCII(c); }, '_');
  return commentOf(stamp) + variant.code;
}

std::string nativeFileOf(const NativeBinary &native) {
  return fmt::format("{}.{}.{}.bin", native.stem, native.variant, native.device);
}

} // namespace emit

namespace {

using namespace emit;

/// With the folder on the include path, a header of one of these names would hide the system's.
constexpr llvm::StringLiteral systemHeaders =
    "alloca assert complex cpuid ctype cxxabi dlfcn endian errno fcntl features fenv float "
    "immintrin inttypes libintl limits locale malloc math memory pthread sched semaphore setjmp "
    "signal stdarg stdatomic stdbool stddef stdint stdio stdlib string strings syscall threads "
    "time uchar unistd wchar wctype";

std::string archiveOf(llvm::ArrayRef<OutputFile> objects) {
  std::vector<llvm::NewArchiveMember> members;
  for (const OutputFile &object : objects)
    members.emplace_back(llvm::MemoryBufferRef(object.bytes, object.path));
  auto archive = llvm::writeArchiveToBuffer(members, llvm::SymtabWritingMode::NormalSymtab,
                                            llvm::object::Archive::K_GNU, /*Deterministic=*/true,
                                            /*Thin=*/false);
  if (!archive)
    bug("cannot archive the cpu objects: " + llvm::toString(archive.takeError()));
  return (*archive)->getBuffer().str();
}

std::vector<OutputFile> filesOf(const Library &library) {
  std::vector<OutputFile> files = tableFilesOf(library);
  files.push_back({library.name + ".h", headerText(library)});
  std::vector<OutputFile> objects;
  std::string references;
  for (KernelCases cases : entryPointsOf(library)) {
    std::string reference;
    for (const CompiledKernel &kernel : cases)
      for (const Variant &variant : kernel.variants) {
        if (variant.target == Target::Cpu)
          objects.push_back(
              {fmt::format("{}.{}.o", fileStemOf(kernel), variant.name), variant.code});
        else if (variant.target == Target::Ref)
          reference += "\n" + variant.code;
        else
          files.push_back({codeFileOf(library, kernel, variant), codeTextOf(library, variant)});
      }
    const std::string &symbol = cases.front().symbol;
    files.push_back({symbol + headerEnding, headerText(library, cases)});
    if (!reference.empty())
      files.push_back({symbol + referenceEnding, commentOf(lastingStampOf(library)) + reference});
    references += reference;
  }
  for (const NativeBinary &native : library.natives)
    files.push_back({nativeFileOf(native), native.bytes});
  if (!objects.empty())
    files.push_back({library.name + ".a", archiveOf(objects)});
  if (!references.empty())
    files.push_back({library.name + ".ref.cpp", commentOf(stampOf(library)) + references});
  files.push_back({library.name + ".kgen.cmake", libraryCmakeText(library, files)});
  if (library.torch)
    llvm::append_range(files, torchFilesOf(library, cmakeNameOf(library)));
  std::ranges::sort(files, {}, &OutputFile::path);
  files.push_back({library.name + ".json", manifestText(library, files)});
  return files;
}

/// Names that only one kernel of a program may define.
class GlobalNames {
public:
  /// Takes every word of the runtime's headers that starts as its own names do.
  void addRuntime(llvm::ArrayRef<OutputFile> files) {
    for (const OutputFile &file : files) {
      llvm::StringRef rest =
          llvm::StringRef(file.path).ends_with(".h") ? file.bytes : llvm::StringRef();
      while (!(rest = rest.substr(rest.find("kgen_"))).empty()) {
        llvm::StringRef word = rest.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
        owners.emplace(word.str(), "the kgen runtime");
        rest = rest.drop_front(word.size());
      }
    }
  }

  void add(const Library &library, KernelCases cases) {
    const CompiledKernel &kernel = cases.front();
    if (!isIdentifier(kernel.symbol))
      throw InputError(fmt::format("the kernel name '{}' is not a C identifier", kernel.symbol));
    std::set<std::string> names = {kernel.symbol + "_args", kernel.symbol + "_kernel"};
    if (kernel.member)
      names.insert(kernel.symbol + "_family");
    for (const Function &function : functionsOf(cases))
      names.insert(function.name);
    for (const CompiledKernel &each : cases) {
      Descriptor descriptor(each);
      for (const kgen_variant &variant :
           llvm::ArrayRef(descriptor.kernel().variants, each.variants.size()))
        if (variant.target == KGEN_CPU || variant.target == KGEN_REF)
          for (const kgen_entry &entry : llvm::ArrayRef(variant.entries, variant.entry_count))
            names.insert(entry.name);
    }

    std::string owner = fmt::format("kernel '{}' of {}", kernel.name, library.specFile);
    for (const std::string &name : names)
      if (auto [place, isNew] = owners.emplace(name, owner); !isNew)
        throw InputError(fmt::format("{} and {} would both define '{}'; rename one, or build it "
                                     "with --name PREFIX",
                                     place->second, owner, name));
  }

private:
  std::map<std::string, std::string> owners;
};

} // namespace

std::string fileStemOf(const CompiledKernel &kernel) {
  return kernel.member ? fmt::format("{}.{}", kernel.symbol, kernel.member->number) : kernel.symbol;
}

std::string kernelSymbol(llvm::StringRef prefix, llvm::StringRef kernel) {
  if (prefix.empty())
    return kernel.str();
  if (!isIdentifier(prefix))
    throw UsageError(fmt::format("--name '{}' cannot start a C name: use letters, digits and '_', "
                                 "and no digit first",
                                 prefix.str()));
  return fmt::format("{}{}{}", prefix.str(), prefix.ends_with("_") ? "" : "_", kernel.str());
}

std::string libraryName(llvm::StringRef prefix, llvm::StringRef specPath) {
  llvm::StringRef stem = llvm::sys::path::stem(specPath).ltrim(". -");
  bool isUtf8 = llvm::json::isUTF8(stem);
  // The name goes between quotes in C and CMake.
  std::string name = stem.str();
  auto fits = [&](char c) { return fitsCmakeName(c) || c == ' ' || (isUtf8 && !llvm::isASCII(c)); };
  std::ranges::replace_if(name, std::not_fn(fits), '_');
  name = kernelSymbol(prefix, name);
  if (stem.empty() || name == "kgen_runtime" || name == "kgen_bridge" || name == "kgen_torch" ||
      llvm::is_contained(llvm::split(systemHeaders, ' '), name))
    throw InputError(fmt::format("{}: files named '{}' would hide a system header or the runtime; "
                                 "rename the spec, or use --name PREFIX",
                                 specPath.str(), name));
  return name;
}

std::vector<OutputFile> emitFolder(llvm::ArrayRef<Library> libraries) {
  std::vector<OutputFile> files = runtimeFiles();
  GlobalNames names;
  names.addRuntime(files);
  if (std::ranges::any_of(libraries, &Library::torch))
    llvm::append_range(files, torchRuntimeFiles());
  std::ranges::for_each(files, stampCopy);
  files.push_back({"CMakeLists.txt", folderCmakeText()});
  for (const Library &library : libraries) {
    for (KernelCases cases : entryPointsOf(library))
      names.add(library, cases);
    std::ranges::move(filesOf(library), std::back_inserter(files));
  }
  std::ranges::sort(files, {}, &OutputFile::path);
  if (auto twice = std::ranges::adjacent_find(files, {}, &OutputFile::path); twice != files.end())
    throw InputError(fmt::format("two specs would both write '{}'; rename one, or build it "
                                 "separately with --name PREFIX",
                                 twice->path));
  return files;
}

} // namespace kgen
