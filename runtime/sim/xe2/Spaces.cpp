#include "runtime/sim/xe2/Spaces.h"

#include <algorithm>

namespace kgen::sim::xe2 {
namespace {

constexpr std::byte poison{0xff};

uint64_t offsetIn(std::span<std::byte> allocation, uint64_t address) {
  return address - reinterpret_cast<uint64_t>(allocation.data());
}

bool fits(std::span<std::byte> memory, uint64_t offset, size_t count) {
  return offset <= memory.size() && count <= memory.size() - offset;
}

[[noreturn]] void outside(std::span<std::byte> memory, uint64_t offset, size_t count,
                          const std::string &space) {
  throw Fault{"it reaches outside " + space + ": " + std::to_string(count) + " bytes at offset " +
              std::to_string(static_cast<int64_t>(offset)) + " of " +
              std::to_string(memory.size())};
}

} // namespace

std::byte *within(std::span<std::byte> memory, uint64_t offset, size_t count, const char *space) {
  if (!fits(memory, offset, count))
    outside(memory, offset, count, space);
  return memory.data() + offset;
}

bool GlobalMemory::holds(uint64_t address, size_t bytes) {
  if (fits(latest, offsetIn(latest, address), bytes))
    return true;
  for (std::span<std::byte> allocation : allocations)
    if (fits(allocation, offsetIn(allocation, address), bytes)) {
      latest = allocation;
      return true;
    }
  return false;
}

std::byte *GlobalMemory::at(uint64_t address, size_t bytes) {
  if (holds(address, bytes))
    return latest.data() + offsetIn(latest, address);
  if (allocations.empty())
    throw Fault{"it reaches outside every allocation"};
  auto nearest = std::ranges::min(allocations, {}, [&](std::span<std::byte> allocation) {
    uint64_t offset = offsetIn(allocation, address);
    return std::min(-offset, offset - std::min(offset, allocation.size()));
  });
  outside(nearest, offsetIn(nearest, address), bytes, "the nearest allocation that it was given");
}

void LocalMemory::reset(size_t size) {
  bytes.assign(size, poison);
  users.resize(size);
  passBarrier();
}

std::byte *LocalMemory::at(uint64_t offset, size_t count, Access access, uint32_t thread,
                           const std::byte *value) {
  std::byte *first = within(bytes, offset, count, "local memory");
  const auto self = static_cast<uint8_t>(thread + 1);
  const auto own = static_cast<size_t>(access);
  for (size_t index = offset; index < offset + count; ++index) {
    Users &byte = users[index];
    if (byte.period != period)
      byte = {period};
    bool changes = value && value[index - offset] != bytes[index];
    for (size_t other = 0; other < byte.byAccess.size(); ++other) {
      uint8_t user = byte.byAccess[other];
      if (user && user != self && (other != own || changes))
        throw Fault{"a race on byte " + std::to_string(index) +
                    " of local memory: another thread has " +
                    std::array{"read", "written", "updated"}[other] +
                    " it, and they have not synchronised since"};
    }
    uint8_t &user = byte.byAccess[own];
    user = user && user != self ? several : self;
  }
  return first;
}

void Buffer::reset(size_t size) {
  count = size;
  lines.resize((size + sizeof(Line) - 1) / sizeof(Line));
  std::ranges::fill(bytes(), poison);
}

} // namespace kgen::sim::xe2
