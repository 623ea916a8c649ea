// Opening a driver at run time.
#pragma once

#include "runtime/core/Internal.h"

#include <dlfcn.h>

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {

/// Fills a table of functions. A failure leaves `ok` false and a message. The library stays open
/// for good: drivers do not survive being unloaded.
struct SharedLibrary {
  SharedLibrary(const char *file, const char *description)
      : name(file), handle(dlopen(file, RTLD_NOW | RTLD_LOCAL)), ok(handle != nullptr) {
    if (!ok)
      kgen_fail(KGEN_ERROR_UNAVAILABLE, "cannot open %s: %s", description, dlerror());
  }

  template <class Function>
  bool find(Function &function, const char *symbol) const {
    function = reinterpret_cast<Function>(dlsym(handle, symbol));
    return function != nullptr;
  }

  template <class Function>
  void require(Function &function, const char *symbol) {
    if (ok && !find(function, symbol)) {
      ok = false;
      kgen_fail(KGEN_ERROR_UNAVAILABLE, "%s is too old: it has no %s", name, symbol);
    }
  }

  const char *name;
  void *handle;
  bool ok;
};

/// Calls `open` once for the process. If that failed, each call gives null and the same message.
template <class Table, bool (*open)(Table &)>
const Table *openOnce() {
  struct Attempt {
    Attempt() {
      ok = open(table);
      error.save();
    }
    Table table = {};
    bool ok = false;
    SavedError error;
  };
  const Attempt &attempt = madeOnce<Attempt>();
  if (!attempt.ok)
    kgen_fail(KGEN_ERROR_UNAVAILABLE, "%s", attempt.error.text);
  return attempt.ok ? &attempt.table : nullptr;
}

} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
