#include "runtime/sim/Spirv.h"

#include "runtime/sim/Driver.h"

#include <cstring>
#include <map>

namespace kgen::sim {
namespace {

constexpr uint32_t magicNumber = 0x07230203;
constexpr size_t headerWords = 5;

enum Opcode : uint16_t {
  OpEntryPoint = 15,
  OpExecutionMode = 16,
  OpTypeInt = 21,
  OpTypeFloat = 22,
  OpTypePointer = 32,
  OpFunction = 54,
  OpFunctionParameter = 55,
  OpDecorate = 71,
  OpSubgroupMatrixMultiplyAccumulateINTEL = 6237,
};
enum ExecutionMode : uint8_t { LocalSize = 17, SubgroupSize = 35 };
enum StorageClass : uint8_t { Workgroup = 4, Function = 7 };
constexpr uint32_t linkageAttributes = 41;

void requireSpirv(bool holds) {
  require(holds, ZE_RESULT_ERROR_MODULE_BUILD_FAILURE, "the module is not SPIR-V, or is cut short");
}

struct Instruction {
  std::span<const uint32_t> words;

  uint32_t operator[](size_t index) const {
    requireSpirv(index < words.size());
    return words[index];
  }
  std::string text(size_t index) const {
    requireSpirv(index < words.size());
    const char *characters = reinterpret_cast<const char *>(&words[index]);
    return {characters, strnlen(characters, words.subspan(index).size_bytes())};
  }
};

Parameter pointerTo(uint32_t storageClass) {
  if (storageClass == Workgroup)
    return {Parameter::LocalPointer, 0};
  if (storageClass == Function) // A structure passed by value.
    return {Parameter::Value, 0};
  return {Parameter::GlobalPointer, sizeof(void *)};
}

} // namespace

ModuleInterface readInterface(std::span<const uint32_t> words) {
  requireSpirv(words.size() >= headerWords && words[0] == magicNumber);
  ModuleInterface interface;
  std::map<uint32_t, Signature> functions;
  std::map<uint32_t, Parameter> types;
  uint32_t function = 0;

  for (words = words.subspan(headerWords); !words.empty();) {
    size_t length = words[0] >> 16;
    requireSpirv(length > 0 && length <= words.size());
    Instruction op{words.first(length)};
    words = words.subspan(length);

    switch (op[0] & 0xffff) {
    case OpEntryPoint:
      functions[op[2]].name = op.text(3);
      break;
    case OpExecutionMode:
      if (op[2] == LocalSize)
        functions[op[1]].groupSize = {op[3], op[4], op[5]};
      else if (op[2] == SubgroupSize)
        functions[op[1]].subgroupSize = op[3];
      break;
    case OpTypeInt:
    case OpTypeFloat:
      types[op[1]] = {Parameter::Value, op[2] / 8};
      break;
    case OpTypePointer:
      types[op[1]] = pointerTo(op[2]);
      break;
    case OpFunction:
      function = op[2];
      break;
    case OpFunctionParameter:
      functions[function].parameters.push_back(types[op[1]]);
      break;
    case OpDecorate:
      if (op[2] == linkageAttributes && op.text(3).find("_matrix_mad_k") != std::string::npos)
        interface.usesMatrixUnits = true;
      break;
    case OpSubgroupMatrixMultiplyAccumulateINTEL:
      interface.usesMatrixUnits = true;
      break;
    default:
      break;
    }
  }

  for (auto &[id, signature] : functions)
    if (!signature.name.empty())
      interface.kernels.push_back(std::move(signature));
  return interface;
}

} // namespace kgen::sim
