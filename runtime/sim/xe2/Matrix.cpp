#include "runtime/sim/xe2/Arithmetic.h"
#include "runtime/sim/xe2/Floats.h"

namespace kgen::sim::xe2 {

void multiplyMatrices(const Instruction &instruction, Mask enabled, Registers &registers) {
  constexpr uint32_t columns = 16;
  constexpr uint32_t depth = 16;
  constexpr uint32_t mostRows = 8;
  const auto &[sums, right, left] = instruction.sources;
  const uint32_t rows = instruction.parameter;
  const Type type = left.type;
  if (instruction.result.type != Type::F || sums.type != Type::F || right.type != type ||
      (type != Type::BF && type != Type::HF) || rows > mostRows)
    unknown("`dpas` of these types");
  if (instruction.lanes != columns ||
      (enabled & registers.predicate(instruction)) != firstLanes(columns))
    unknown("`dpas` with some lanes off");

  std::array<std::array<float, columns>, mostRows> total{};
  if (sums.kind != Operand::Null)
    std::memcpy(total.data(), registers.block(sums, rows * registerBytes), rows * registerBytes);
  const std::byte *a = registers.block(left, rows * depth * 2);
  const std::byte *b = registers.block(right, depth * columns * 2);
  auto element = [&](const std::byte *matrix, uint32_t index) {
    return floatValue(load<uint16_t>(matrix + 2 * index), type);
  };
  // Each stage adds two products. How the hardware rounds is not published: here, once a stage.
  for (uint32_t k = 0; k < depth; k += 2) {
    std::array<double, columns> even, odd;
    for (uint32_t column = 0; column < columns; ++column) {
      even[column] = element(b, k * columns + 2 * column);
      odd[column] = element(b, k * columns + 2 * column + 1);
    }
    for (uint32_t row = 0; row < rows; ++row) {
      double first = element(a, row * depth + k);
      double second = element(a, row * depth + k + 1);
      for (uint32_t column = 0; column < columns; ++column)
        total[row][column] =
            static_cast<float>(total[row][column] + (first * even[column] + second * odd[column]));
    }
  }
  std::memcpy(registers.block(instruction.result, rows * registerBytes), total.data(),
              rows * registerBytes);
}

} // namespace kgen::sim::xe2
