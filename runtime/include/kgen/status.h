/* Statuses, their messages, and notices. Valid C99 and C++17, like every kgen header. */
#ifndef KGEN_STATUS_H
#define KGEN_STATUS_H

#include <stddef.h>
#include <stdint.h>

/* Rises whenever a structure of the runtime changes, a private one included. family.h adds to
 * ABI 1 without changing it. */
#define KGEN_ABI 1
#define KGEN_ABI_NAMESPACE abi1

#define KGEN_STRING_(text) #text
#define KGEN_STRING(text) KGEN_STRING_(text)
/* Puts the ABI number into a function's link name, so that different runtimes never meet. */
#define KGEN_SYMBOL(name) __asm__(#name "_abi" KGEN_STRING(KGEN_ABI))
/* Marks the runtime's definitions: of several vendored copies, the linker keeps the first. */
#define KGEN_WEAK __attribute__((weak))

#ifdef __cplusplus
extern "C" {
#endif

typedef enum kgen_status {
  KGEN_OK = 0,
  KGEN_ERROR_ARGUMENT = 1,    /* a null pointer, a bad stride, an overlap, ... */
  KGEN_ERROR_WORKSPACE = 2,   /* missing, too small or misaligned */
  KGEN_ERROR_WEIGHT = 3,      /* not packed, or packed for another kernel or target */
  KGEN_ERROR_UNAVAILABLE = 4, /* no such driver or device, or the kernel was not built for it */
  KGEN_ERROR_NOT_LOADED = 5,  /* the kernel has not been loaded on this device */
  KGEN_ERROR_DRIVER = 6,      /* a driver call failed */
  KGEN_ERROR_RESOURCES = 7,   /* out of memory or threads */
  KGEN_ERROR_DEVICE_LOST = 8,
  KGEN_ERROR_TASK = 9,  /* host work given to the stream bridge failed */
  KGEN_ERROR_STATE = 10 /* the object cannot do this now */
} kgen_status;

/* The cause of this thread's latest failure. It stays valid until the thread's next failure. */
const char *kgen_last_error(void) KGEN_SYMBOL(kgen_last_error);

/* The enumerator's name, such as "KGEN_ERROR_ARGUMENT". */
const char *kgen_status_name(kgen_status status) KGEN_SYMBOL(kgen_status_name);

/* A notice reports, once, something that works but is not what was hoped for, such as a fallback.
 * The handler first gets the notices that arose before it was set. It may be called from any
 * thread. With no handler, notices are printed to stderr only if KGEN_LOG=1. */
typedef void (*kgen_notice_handler)(void *user, const char *text);
void kgen_set_notice_handler(kgen_notice_handler handler, void *user)
    KGEN_SYMBOL(kgen_set_notice_handler);

/* For adapters built on the runtime: sets kgen_last_error() and returns `status`. */
kgen_status kgen_fail(kgen_status status, const char *format, ...) KGEN_SYMBOL(kgen_fail)
    __attribute__((format(printf, 2, 3)));

/* For adapters built on the runtime: raises a notice. */
void kgen_notify(const char *format, ...) KGEN_SYMBOL(kgen_notify)
    __attribute__((format(printf, 1, 2)));

#ifdef __cplusplus
}
#endif
#endif
