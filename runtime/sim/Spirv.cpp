#include "runtime/sim/Spirv.h"

#include "runtime/sim/Driver.h"

#include <cstring>
#include <map>
#include <set>

namespace kgen::sim {
namespace {

constexpr uint32_t magicNumber = 0x07230203;
constexpr size_t headerWords = 5;

enum Opcode : uint16_t {
  OpName = 5,
  OpEntryPoint = 15,
  OpExecutionMode = 16,
  OpTypeVoid = 19,
  OpTypeInt = 21,
  OpTypeFloat = 22,
  OpTypePointer = 32,
  OpTypePipe = 38,
  OpFunction = 54,
  OpFunctionParameter = 55,
  OpFunctionEnd = 56,
  OpFunctionCall = 57,
  OpDecorate = 71,
  OpLabel = 248,
  OpExecutionModeId = 331,
  OpDecorateId = 332,
  OpDecorateString = 5632,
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

  uint32_t opcode() const { return words[0] & 0xffff; }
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

std::vector<Instruction> instructionsOf(std::span<const uint32_t> words) {
  requireSpirv(words.size() >= headerWords && words[0] == magicNumber);
  std::vector<Instruction> instructions;
  for (words = words.subspan(headerWords); !words.empty();) {
    size_t length = words[0] >> 16;
    requireSpirv(length > 0 && length <= words.size());
    instructions.push_back({words.first(length)});
    words = words.subspan(length);
  }
  return instructions;
}

/// The instructions outside `functions`. What is defined inside those is added to them.
std::vector<Instruction> withoutFunctions(const std::vector<Instruction> &instructions,
                                          std::set<uint32_t> &functions) {
  std::vector<Instruction> kept;
  std::set<uint32_t> types;
  bool dropping = false;
  for (const Instruction &op : instructions) {
    if (op.opcode() >= OpTypeVoid && op.opcode() <= OpTypePipe)
      types.insert(op[1]);
    if (op.opcode() == OpFunction)
      dropping = functions.contains(op[2]);
    if (!dropping)
      kept.push_back(op);
    else if (op.opcode() == OpLabel)
      functions.insert(op[1]);
    else if (op.words.size() > 2 && types.contains(op[1])) // A result follows its type.
      functions.insert(op[2]);
    if (op.opcode() == OpFunctionEnd)
      dropping = false;
  }
  return kept;
}

Parameter pointerTo(uint32_t storageClass) {
  if (storageClass == Workgroup)
    return {Parameter::LocalPointer, 0};
  if (storageClass == Function) // A structure passed by value.
    return {Parameter::Value, 0};
  return {Parameter::GlobalPointer, sizeof(void *)};
}

} // namespace

ModuleInterface readInterface(std::span<const uint32_t> words) {
  ModuleInterface interface;
  std::map<uint32_t, Signature> functions;
  std::map<uint32_t, Parameter> types;
  uint32_t function = 0;

  for (const Instruction &op : instructionsOf(words)) {
    switch (op.opcode()) {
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

std::vector<uint32_t> isolateKernel(std::span<const uint32_t> words, const std::string &name) {
  std::vector<Instruction> instructions = instructionsOf(words);
  std::set<uint32_t> dropped;
  for (const Instruction &op : instructions) {
    if (op.opcode() == OpEntryPoint && op.text(3) != name)
      dropped.insert(op[2]);
    else if (op.opcode() == OpFunctionCall)
      dropped.erase(op[3]);
  }

  std::vector<uint32_t> isolated(words.begin(), words.begin() + headerWords);
  for (const Instruction &op : withoutFunctions(instructions, dropped)) {
    switch (op.opcode()) {
    case OpEntryPoint:
      if (dropped.contains(op[2]))
        continue;
      break;
    case OpName:
    case OpExecutionMode:
    case OpExecutionModeId:
    case OpDecorate:
    case OpDecorateId:
    case OpDecorateString:
      if (dropped.contains(op[1]))
        continue;
      break;
    default:
      break;
    }
    isolated.insert(isolated.end(), op.words.begin(), op.words.end());
  }
  return isolated;
}

} // namespace kgen::sim
