// 2D block messages, which move rectangles of a matrix and clip them to its edges.
#include "runtime/sim/xe2/Messages.h"

namespace kgen::sim::xe2 {
namespace {

/// The message's first register. Each size is one less than it means.
struct Header {
  uint64_t base;
  uint32_t rowBytes, rows, pitch;
  int32_t column, row;
  uint8_t blockColumns, blockRows, blocks;
};

void requireLegal(const Header &header, const Message &message) {
  auto require = [](bool holds, const char *rule) {
    if (!holds)
      throw Fault{std::string("a 2D block needs ") + rule};
  };
  constexpr uint32_t sizeLimit = 1 << 24;
  require(header.base % 64 == 0, "a base that is a multiple of 64");
  require(header.rowBytes >= 63 && header.rowBytes % 4 == 3, "rows of 64 bytes or more, in fours");
  require(header.pitch >= header.rowBytes && header.pitch % 16 == 15,
          "a pitch that holds a row and is a multiple of 16");
  require(header.pitch < sizeLimit && header.rows < sizeLimit, "a matrix of under 2^24 a side");
  require((header.column + message.offset) * message.elementBytes % 4 == 0,
          "to start on a 32-bit word");
  require((header.blockColumns + 1) * (header.blocks + 1) * message.elementBytes <= 64 &&
              header.blockRows < 32,
          "at most 32 rows of 64 bytes");
  if (message.transposed && message.packsRows)
    unknown("a block that is both transposed and packed");
}

/// Where a block's elements lie in the registers. Rows are padded to a power of two, and blocks
/// to whole registers.
class Arrangement {
public:
  Arrangement(const Message &message, size_t rows, size_t columns)
      : transposed(message.transposed), elementBytes(message.elementBytes),
        packed(message.packsRows ? 4 / elementBytes : 1),
        stride(std::bit_ceil(transposed ? rows : columns)) {
    size_t lines = transposed ? columns : (rows + packed - 1) / packed * packed;
    blockBytes =
        (lines * stride * elementBytes + registerBytes - 1) / registerBytes * registerBytes;
  }

  size_t offset(size_t block, size_t row, size_t column) const {
    size_t element = transposed ? column * stride + row
                                : (row / packed * stride + column) * packed + row % packed;
    return block * blockBytes + element * elementBytes;
  }

private:
  bool transposed;
  size_t elementBytes;
  size_t packed;
  size_t stride;
  size_t blockBytes;
};

} // namespace

void moveBlock(const Instruction &instruction, Registers &registers, const Memories &memories) {
  const Message &message = instruction.message;
  const auto header = load<Header>(registers.block(instruction.sources[0], sizeof(Header)));
  requireLegal(header, message);
  const int64_t size = message.elementBytes;
  const int64_t rows = header.blockRows + 1;
  const int64_t columns = header.blockColumns + 1;
  const int64_t blocks = header.blocks + 1;
  const Arrangement arrangement(message, rows, columns);

  const bool stores = message.kind == Message::Store2d;
  const bool prefetches = !stores && instruction.result.kind == Operand::Null;
  const size_t bytes = stores ? message.dataBytes : message.resultBytes;
  std::byte *data = nullptr;
  if (!prefetches) {
    // The descriptor has five bits for the length, and 31 stands for 32.
    size_t length = bytes == size_t{31} * registerBytes ? bytes + registerBytes : bytes;
    if (arrangement.offset(blocks - 1, rows - 1, columns - 1) + size > length)
      throw Fault{"its data do not fit its registers"};
    data = registers.block(stores ? instruction.sources[1] : instruction.result, length);
    if (!stores)
      std::memset(data, 0, length);
  }

  const int64_t left = int64_t{header.column} + message.offset;
  const int64_t first = std::max<int64_t>(left, 0);
  const int64_t end = std::min(left + blocks * columns, (header.rowBytes + 1) / size);
  for (int64_t row = 0; row < rows && first < end; ++row) {
    int64_t y = int64_t{header.row} + message.rowOffset + row;
    if (y < 0 || y > header.rows)
      continue;
    uint64_t address = header.base + y * (header.pitch + 1) + first * size;
    if (prefetches) {
      memories.prefetch(address, (end - first) * size);
      continue;
    }
    std::byte *memory = memories.at(message.space, address, (end - first) * size,
                                    stores ? Access::Write : Access::Read);
    for (int64_t x = first; x < end; ++x, memory += size) {
      std::byte *slot = data + arrangement.offset((x - left) / columns, row, (x - left) % columns);
      std::memcpy(stores ? memory : slot, stores ? slot : memory, size);
    }
  }
}

} // namespace kgen::sim::xe2
