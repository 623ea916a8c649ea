// Any bytes give an InputError, or tensors that survive being written and read again.
#include "compiler/support/Error.h"
#include "compiler/tensors/Safetensors.h"

#include "llvm/Support/Endian.h"

namespace {

void check(llvm::StringRef bytes) {
  kgen::TensorFile file;
  try {
    file = kgen::parseSafetensors(bytes, "fuzzed");
  } catch (const kgen::InputError &) {
    return;
  }
  std::string written;
  llvm::raw_string_ostream stream(written);
  kgen::writeSafetensors(stream, file.tensors, file.metadata);
  kgen::TensorFile again = kgen::parseSafetensors(written, "rewritten");
  kgen::expect(again.metadata == file.metadata, "metadata changed");
  for (const auto &[name, tensor] : file.tensors) {
    kgen::expect(kgen::sameBits(tensor, again.tensors.at(name)), "a tensor changed");
    tensor.convertedTo(kgen::ElementType::F8E4M3).convertedTo(kgen::ElementType::I32);
  }
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  std::string bytes(data, data + size);
  check(bytes);
  // Most mutations of a header change its length. Mending that lets them reach the later checks.
  if (size_t end = bytes.rfind("}}"); end != std::string::npos && end >= 8) {
    end = std::min(bytes.find_first_not_of(' ', end + 2), size);
    llvm::support::endian::write64le(bytes.data(), end - 8);
    check(bytes);
  }
  return 0;
}
