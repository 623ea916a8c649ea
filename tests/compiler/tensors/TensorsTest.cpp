#include "compiler/tensors/Binding.h"
#include "tests/compiler/Specs.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/Support/Endian.h"

#include <cmath>

using namespace kgen;
using namespace kgen::testing;
using enum ElementType;

namespace {

std::string fileOf(const std::string &header, size_t dataBytes) {
  std::string prefix(8, '\0');
  llvm::support::endian::write64le(prefix.data(), header.size());
  return prefix + header + std::string(dataBytes, '\0');
}

std::string entry(const char *name, const char *dtype, const char *shape, const char *offsets) {
  return fmt::format(R"("{}":{{"dtype":"{}","shape":[{}],"data_offsets":[{}]}})", name, dtype,
                     shape, offsets);
}

std::string refusalOf(const std::string &bytes) {
  return errorOf([&] { parseSafetensors(bytes, "file"); });
}

} // namespace

TEST_CASE("every small float decodes as APFloat says, and halves round to even") {
  using llvm::APFloat;
  for (auto [type, semantics] :
       {std::pair(F16, &APFloat::IEEEhalf()), std::pair(BF16, &APFloat::BFloat()),
        std::pair(F8E4M3, &APFloat::Float8E4M3FN())}) {
    unsigned width = 8 * byteWidth(type);
    int wrong = 0;
    double previous = 0;
    for (uint32_t bits = 0; bits < 1U << width; ++bits) {
      double value = 0, wanted = APFloat(*semantics, llvm::APInt(width, bits)).convertToDouble();
      decode(type, reinterpret_cast<const std::byte *>(&bits), std::span(&value, 1));
      wrong += std::isnan(wanted) ? !std::isnan(value) || !std::isnan(roundTo(type, value))
                                  : value != wanted || std::signbit(value) != std::signbit(wanted);
      if (std::isfinite(value) && std::isfinite(previous)) {
        double middle = (previous + value) / 2, nudge = (value - previous) / 64;
        wrong += roundTo(type, middle) != (bits % 2 ? previous : value) ||
                 roundTo(type, middle + nudge) != value ||
                 roundTo(type, middle - nudge) != previous;
      }
      previous = value;
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("values out of a type's range") {
  CHECK(roundTo(F16, 65519) == 65504);
  CHECK(roundTo(F16, -65520) == -INFINITY);
  CHECK(roundTo(F8E4M3, 470) == 448);
  CHECK(roundTo(F8E4M3, -INFINITY) == -448);
  CHECK(wrapTo(I8, 200) == -56);
  CHECK(wrapTo(U8, -1) == 255);
  CHECK(wrapTo(I32, 0x180000000) == INT32_MIN);
}

TEST_CASE("a safetensors file gives back what was written, and stays as it is") {
  TemporaryFolder folder;
  TensorMap tensors = {{"a", tensorOf(U8, {3}, {1, 2, 3})},
                       {"b \"quoted\"", tensorOf(BF16, {}, {1.5})},
                       {"empty", HostTensor(F32, {0, 4})},
                       {"mapped", HostTensor(I64, {100, 100})}};
  writeSafetensors(folder.path / "file", tensors, {{"note", "é"}});
  readSafetensors(folder.path / "file").tensors.at("mapped").setInteger(7, 1);
  TensorFile file = readSafetensors(folder.path / "file");
  CHECK(file.metadata == Metadata{{"note", "é"}});
  REQUIRE(file.tensors.size() == tensors.size());
  for (const auto &[name, tensor] : tensors)
    CHECK(sameBits(file.tensors.at(name), tensor));
}

TEST_CASE("misaligned tensors are realigned, and unknown types are set aside") {
  TensorFile file = parseSafetensors(fileOf("{" + entry("a", "F8_E4M3FNUZ", "1", "0,1") + "," +
                                                entry("b", "F64", "1", "1,9") + "}",
                                            9),
                                     "file");
  CHECK(file.unsupported.at("a") == "F8_E4M3FNUZ");
  CHECK(reinterpret_cast<uintptr_t>(file.tensors.at("b").data()) % 8 == 0);
}

TEST_CASE("a damaged safetensors file is refused with its cause") {
  std::string a = entry("a", "F32", "2", "0,8"), whole = fileOf("{" + a + "}", 8);
  CHECK(refusalOf(whole) == "");
  for (size_t length = 0; length < whole.size(); ++length)
    checkMentions(refusalOf(whole.substr(0, length)), "truncated");
  auto withSecond = [&](const char *offsets) {
    return "{" + a + "," + entry("b", "F32", "2", offsets) + "}";
  };
  const std::pair<std::string, const char *> cases[] = {
      {whole + "!", "bytes 8 to 9 of its data belong to no tensor"},
      {fileOf(withSecond("4,12"), 12), "'a' and 'b' overlap"},
      {fileOf(withSecond("12,20"), 20), "belong to no tensor"},
      {fileOf(withSecond("16,8"), 16), "not a start and then an end"},
      {fileOf("{" + a + "," + a + "}", 8), "names a tensor twice"},
      {fileOf("{" + entry("a", "F32", "3", "0,8") + "}", 8), "takes 12 bytes"},
      {fileOf("{" + entry("a", "F32", "-2", "0,8") + "}", 8), "whole numbers"},
      {fileOf("{" + entry("a", "U8", "4294967296,4294967296", "0,0") + "}", 0), "over 2^64"},
      {fileOf(R"({"a":{"shape":[]}})", 0), "has no dtype"},
      {fileOf(R"({"__metadata__":{"k":1}})", 0), "not a string"},
      {fileOf("{", 0), "not valid JSON"},
      {fileOf("[]", 0), "not a JSON object"},
      {fileOf(std::string(1'000'000, '['), 0), "nested"},
      {"version https://git-lfs", "Git LFS pointer"},
      {"PK\3\4 and so on", "torch.save"}};
  for (const auto &[bytes, cause] : cases)
    checkMentions(refusalOf(bytes), cause);
}

TEST_CASE("inputs are bound by name, and held to their declarations") {
  Spec spec = load("kernel k() {\n in x: bf16[T, 2]\n in id: i32[T]\n in t: f32[?]\n in s: f32\n"
                   " out y: f32[T, 2]\n y = x * s * t[id]\n}");
  TensorFile file{"file",
                  {{"x", HostTensor(BF16, {3, 2})},
                   {"id", HostTensor(I32, {3})},
                   {"t", HostTensor(F32, {9})},
                   {"s", HostTensor(F32, {1})},
                   {"other", HostTensor()}},
                  {},
                  {}};
  BindOptions options;
  auto bind = [&] { return bindInputs(spec.kernels().front(), file, options); };
  CHECK(bind().tokens == 3);
  CHECK(bind().tensors.at("s").shape().empty());
  CHECK(bind().tensors.at("x").data() == file.tensors.at("x").data());

  file.tensors["x"] = HostTensor(BF16, {3, 4});
  checkMentions(errorOf(bind), "it is bf16[3, 4], but k takes bf16[T, 2]");
  file.tensors["x"] = HostTensor(BF16, {4, 2});
  checkMentions(errorOf(bind), "'id' has 3 tokens, but 'x' has 4");
  file.tensors["x"] = HostTensor(F32, {3, 2});
  checkMentions(errorOf(bind), "wrong dtype");
  options.convertExactly = true;
  CHECK(bind().tensors.at("x").type() == BF16);
  file.tensors["x"].setFloat(0, 0.1);
  checkMentions(errorOf(bind), "cannot hold its values exactly");
  file.tensors.erase("x");
  checkMentions(errorOf(bind), "'x' is missing");
}
