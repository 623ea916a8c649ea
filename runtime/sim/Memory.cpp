#include "runtime/sim/Memory.h"

#include <algorithm>
#include <bit>
#include <map>
#include <sys/mman.h>
#include <unistd.h>

namespace kgen::sim {
namespace {

/// A NaN in every float type, so that reading what nobody wrote shows in the results.
constexpr std::byte poison{0xff};
/// What lies behind an allocation. Unlike the poison, no kernel writes it by copying or as a -1.
constexpr std::byte canary{0xa5};
constexpr size_t leastAlignment = 64;

size_t roundUp(size_t value, size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

std::byte *alignUp(std::byte *pointer, size_t alignment) {
  auto address = reinterpret_cast<uintptr_t>(pointer);
  return pointer + (roundUp(address, alignment) - address);
}

/// The size of the faulting regions around an allocation.
size_t guardBytes(size_t alignment) {
  return std::max(alignment, static_cast<size_t>(sysconf(_SC_PAGESIZE)));
}

auto &allocations() {
  static auto *table = new std::map<const void *, std::shared_ptr<Allocation>>;
  return *table;
}

void allocate(ze_context_handle_t context, ze_memory_type_t type, size_t bytes, size_t alignment,
              void **pointer) {
  lookUp<Context>(context);
  require(bytes > 0 && bytes < size_t{1} << 46, ZE_RESULT_ERROR_UNSUPPORTED_SIZE,
          "an allocation is empty, or larger than any device");
  alignment = alignment ? alignment : leastAlignment;
  require(std::has_single_bit(alignment), ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT,
          "an allocation's alignment is not a power of two");
  auto allocation = std::make_shared<Allocation>(type, bytes, std::max(alignment, leastAlignment));
  deref(pointer) = allocation->address;
  allocations().emplace(allocation->address, allocation);
}

void allocateDevice(ze_context_handle_t context, const ze_device_mem_alloc_desc_t *, size_t bytes,
                    size_t alignment, ze_device_handle_t, void **pointer) {
  allocate(context, ZE_MEMORY_TYPE_DEVICE, bytes, alignment, pointer);
}

void allocateHost(ze_context_handle_t context, const ze_host_mem_alloc_desc_t *, size_t bytes,
                  size_t alignment, void **pointer) {
  allocate(context, ZE_MEMORY_TYPE_HOST, bytes, alignment, pointer);
}

void allocateShared(ze_context_handle_t context, const ze_device_mem_alloc_desc_t *,
                    const ze_host_mem_alloc_desc_t *, size_t bytes, size_t alignment,
                    ze_device_handle_t, void **pointer) {
  allocate(context, ZE_MEMORY_TYPE_SHARED, bytes, alignment, pointer);
}

void release(ze_context_handle_t, void *pointer) {
  auto found = allocations().find(pointer);
  require(found != allocations().end(), ZE_RESULT_ERROR_INVALID_ARGUMENT,
          "zeMemFree was given a pointer that starts no allocation");
  retire(*found->second, "memory");
  allocations().erase(found);
}

void getProperties(ze_context_handle_t, const void *pointer,
                   ze_memory_allocation_properties_t *properties, ze_device_handle_t *device) {
  auto allocation = findAllocation(pointer);
  deref(properties).type = allocation ? allocation->type : ZE_MEMORY_TYPE_UNKNOWN;
  properties->id = allocation ? reinterpret_cast<uintptr_t>(allocation->address) : 0;
  properties->pageSize = guardBytes(1);
  if (device)
    *device = allocation && allocation->type != ZE_MEMORY_TYPE_HOST ? theDevice() : nullptr;
}

void getRange(ze_context_handle_t, const void *pointer, void **base, size_t *bytes) {
  auto allocation = findAllocation(pointer);
  require(allocation != nullptr, ZE_RESULT_ERROR_INVALID_ARGUMENT, "");
  if (base)
    *base = allocation->address;
  if (bytes)
    *bytes = allocation->bytes;
}

} // namespace

Reservation::Reservation(size_t bytes) : bytes(bytes) {
  void *pages = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(pages != MAP_FAILED, ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY, "out of address space");
  begin = static_cast<std::byte *>(pages);
}

Reservation::~Reservation() { munmap(begin, bytes); }

Allocation::Allocation(ze_memory_type_t type, size_t bytes, size_t alignment)
    : type(type), bytes(bytes), pages(bytes + 4 * guardBytes(alignment)) {
  // The data ends as close to the guard page as its alignment allows.
  size_t page = guardBytes(alignment);
  size_t openBytes = roundUp(bytes, page);
  std::byte *open = alignUp(pages.begin + page, page);
  require(mprotect(open, openBytes, PROT_READ | PROT_WRITE) == 0,
          ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY, "out of memory");
  guard = open + openBytes;
  address = storage = guard - roundUp(bytes, alignment);
  std::fill(open, storage + bytes, poison);
  std::fill(storage + bytes, guard, canary);

  if (type == ZE_MEMORY_TYPE_DEVICE) {
    devicePages = std::make_unique<Reservation>(pages.bytes);
    address = alignUp(devicePages->begin, page) + (storage - open);
  }
}

bool Allocation::overrun() const {
  return std::any_of(storage + bytes, guard, [](std::byte value) { return value != canary; });
}

std::shared_ptr<Allocation> findAllocation(const void *pointer) {
  auto next = allocations().upper_bound(pointer);
  if (next == allocations().begin())
    return nullptr;
  const auto &allocation = std::prev(next)->second;
  return pointer <= allocation->address + allocation->bytes ? allocation : nullptr;
}

KGEN_SIM_TABLE(Mem, mem) {
  table.pfnAllocDevice = entry<allocateDevice>;
  table.pfnAllocHost = entry<allocateHost>;
  table.pfnAllocShared = entry<allocateShared>;
  table.pfnFree = entry<release>;
  table.pfnGetAllocProperties = entry<getProperties>;
  table.pfnGetAddressRange = entry<getRange>;
}

} // namespace kgen::sim
