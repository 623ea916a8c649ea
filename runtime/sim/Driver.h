// What every part of the simulator shares: its one lock, its handles and its way of failing.
#pragma once

#include <level_zero/ze_ddi.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <new>
#include <string>
#include <type_traits>

namespace kgen::sim {

/// Thrown where the application breaks a rule. The entry point prints the text, if there is one.
struct Refusal {
  ze_result_t result;
  std::string text;
};

inline void require(bool holds, ze_result_t result, const char *text) {
  if (!holds)
    throw Refusal{result, text};
}

template <class T>
T &deref(T *pointer) {
  require(pointer, ZE_RESULT_ERROR_INVALID_NULL_POINTER, "a required pointer is null");
  return *pointer;
}

/// Zeroes a properties structure, but for the caller's header.
template <class Properties>
void clearProperties(Properties *properties) {
  Properties cleared{};
  cleared.stype = deref(properties).stype;
  cleared.pNext = properties->pNext;
  *properties = cleared;
}

void report(const std::string &text);

/// Guards all of the simulator's state. Every entry point holds it.
std::mutex &driverMutex();

/// Lets other threads in during slow work.
struct Unlocked {
  Unlocked() { driverMutex().unlock(); }
  ~Unlocked() { driverMutex().lock(); }
  Unlocked(const Unlocked &) = delete;
  Unlocked &operator=(const Unlocked &) = delete;
};

struct Object {
  virtual ~Object() = default;
  /// A lost device uses nothing.
  bool inUse() const;

  int pendingUses = 0; ///< By commands that were submitted and have not finished.
  bool destroyed = false;
};

void addHandle(const std::shared_ptr<Object> &object);
std::shared_ptr<Object> findHandle(const void *handle);
/// Refuses an object that pending commands use.
void retire(Object &object, const char *kind);
void removeHandle(Object &object, const char *kind);
uint64_t liveHandles();

template <class T>
std::shared_ptr<T> lookUp(const void *handle) {
  if (auto object = std::dynamic_pointer_cast<T>(findHandle(handle)))
    return object;
  throw Refusal{ZE_RESULT_ERROR_INVALID_NULL_HANDLE,
                std::string("not the handle of a live ") + T::kind};
}

template <class Handle>
void publish(const std::shared_ptr<Object> &object, Handle *handle) {
  deref(handle) = reinterpret_cast<Handle>(object.get());
  addHandle(object);
}

template <class T, class Handle>
void destroy(Handle handle) {
  removeHandle(*lookUp<T>(handle), T::kind);
}

struct Context : Object {
  static constexpr const char *kind = "context";
};

ze_device_handle_t theDevice();

/// The limits of Battlemage.
inline constexpr uint32_t maxGroupSize = 1024;
inline constexpr uint32_t maxLocalBytes = 128 * 1024;

/// A host function may not call Level Zero.
enum class HostFunctionState : uint8_t { Outside, Running, CalledDriver };

inline HostFunctionState &hostFunctionState() {
  static thread_local HostFunctionState state = HostFunctionState::Outside;
  return state;
}

template <auto Function>
struct Entry;
template <class Result, class... Arguments, Result (*Function)(Arguments...)>
struct Entry<Function> {
  static ze_result_t call(Arguments... arguments) {
    if (hostFunctionState() != HostFunctionState::Outside) {
      hostFunctionState() = HostFunctionState::CalledDriver;
      return ZE_RESULT_ERROR_NOT_AVAILABLE;
    }
    std::lock_guard lock(driverMutex());
    try {
      if constexpr (std::is_void_v<Result>) {
        Function(arguments...);
        return ZE_RESULT_SUCCESS;
      } else {
        return Function(arguments...);
      }
    } catch (const Refusal &refusal) {
      if (!refusal.text.empty())
        report(refusal.text);
      return refusal.result;
    } catch (const std::bad_alloc &) {
      return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    } catch (const std::exception &error) {
      report(error.what());
      return ZE_RESULT_ERROR_UNKNOWN;
    }
  }
};

/// `Function` as a Level Zero entry point: locked, and with refusals turned into results.
template <auto Function>
inline constexpr auto entry = &Entry<Function>::call;

/// For hints, which a simulator has no use for.
template <class... Arguments>
void acceptHint(ze_result_t (*&slot)(Arguments...)) {
  slot = [](Arguments...) { return ZE_RESULT_SUCCESS; };
}

/// Sets a table's slot that is newer than the oldest headers we build with. Tables only grow at
/// their end, and an older loader's table is too short to hold it.
template <class Function>
void setNewerSlot(void *table, size_t slot, ze_api_version_t loader, int since, Function function) {
  if (static_cast<int>(loader) >= ZE_MAKE_VERSION(1, since))
    static_cast<Function *>(table)[slot] = function;
}

} // namespace kgen::sim

/// Defines the function through which the loader asks for one table of entry points.
#define KGEN_SIM_TABLE(Name, name)                                                                 \
  static void fill##Name(ze_##name##_dditable_t &table, ze_api_version_t version);                 \
  extern "C" ze_result_t zeGet##Name##ProcAddrTable(ze_api_version_t version,                      \
                                                    ze_##name##_dditable_t *table) {               \
    fill##Name(*table, version);                                                                   \
    return ZE_RESULT_SUCCESS;                                                                      \
  }                                                                                                \
  static void fill##Name(ze_##name##_dditable_t &table, [[maybe_unused]] ze_api_version_t version)
