// Unified shared memory. Device memory has two addresses: the application's, where any access
// faults as on a discrete GPU, and the one that kernels and copies use.
#pragma once

#include "runtime/sim/Driver.h"

#include <cstddef>
#include <span>

namespace kgen::sim {

/// Address space that faults on any access until part of it is opened.
class Reservation {
public:
  explicit Reservation(size_t bytes);
  ~Reservation();
  Reservation(const Reservation &) = delete;
  Reservation &operator=(const Reservation &) = delete;

  std::byte *begin;
  size_t bytes;
};

class Allocation : public Object {
public:
  Allocation(ze_memory_type_t type, size_t bytes, size_t alignment);

  /// Where the device finds the byte that the application calls `pointer`.
  std::byte *translate(const void *pointer) const {
    return storage + (static_cast<const std::byte *>(pointer) - address);
  }
  std::span<std::byte> contents() const { return {storage, bytes}; }
  /// Whether something wrote between the last byte and the guard page behind it.
  bool overrun() const;

  ze_memory_type_t type;
  size_t bytes;
  std::byte *address = nullptr;

private:
  Reservation pages;
  std::unique_ptr<Reservation> devicePages;
  std::byte *storage = nullptr;
  std::byte *guard = nullptr;
};

/// The allocation that `pointer` is in or just behind, or null.
std::shared_ptr<Allocation> findAllocation(const void *pointer);

} // namespace kgen::sim
