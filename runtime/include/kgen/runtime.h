/* Where kernels run: the caller's threads, devices and queues. */
#ifndef KGEN_RUNTIME_H
#define KGEN_RUNTIME_H

#include "status.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum kgen_target {
  KGEN_AUTO = 0, /* the best that can serve the queue's memory */
  KGEN_XPU = 1,
  KGEN_CPU = 2,
  KGEN_CUDA = 3,
  KGEN_REF = 4
} kgen_target;

/* "auto", "xpu", "cpu", "cuda" or "ref". */
const char *kgen_target_name(kgen_target target) KGEN_SYMBOL(kgen_target_name);

/* ---- Threads ---- */

typedef void (*kgen_task)(void *closure, int64_t index);

typedef struct kgen_threads {
  /* Calls task(closure, i) for each i below `tasks`, on any threads, and returns when all have
   * ended. A task needs up to 256 KiB of stack. */
  void (*parallel_for)(void *user, int64_t tasks, kgen_task task, void *closure);
  void *user;
  int32_t count; /* how many threads that uses, the calling one included */
  /* The least work that is worth waking a thread for. 0 suits threads that spin between jobs. */
  int32_t min_task_nanoseconds;
} kgen_threads;

/* A small pool, for callers with none. Its threads spin briefly after a job, then sleep. In a
 * child of fork() it still serves, on the calling thread alone. */
typedef struct kgen_pool kgen_pool;

/* `count` includes the calling thread; 0 means one for each CPU that the process may use. */
kgen_status kgen_pool_create(int32_t count, kgen_pool **pool) KGEN_SYMBOL(kgen_pool_create);
const kgen_threads *kgen_pool_threads(kgen_pool *pool) KGEN_SYMBOL(kgen_pool_threads);
void kgen_pool_destroy(kgen_pool *pool) KGEN_SYMBOL(kgen_pool_destroy);

/* ---- Devices ---- */

/* The kernels loaded on one GPU of one context. Any number of threads may share it. */
typedef struct kgen_device kgen_device;

/* Takes a ze_context_handle_t and a ze_device_handle_t, which must outlive the result. */
kgen_status kgen_xpu_open(void *ze_context, void *ze_device, kgen_device **device)
    KGEN_SYMBOL(kgen_xpu_open);

/* Takes a CUcontext, which must outlive the result, or NULL for the thread's current one. */
kgen_status kgen_cuda_open(void *cu_context, kgen_device **device) KGEN_SYMBOL(kgen_cuda_open);

/* Uses a device's primary context, the one that the CUDA runtime API and PyTorch use. */
kgen_status kgen_cuda_open_primary(int32_t ordinal, kgen_device **device)
    KGEN_SYMBOL(kgen_cuda_open_primary);

/* Unloads the device's kernels, whose launches must have finished. NULL is ignored. */
void kgen_device_close(kgen_device *device) KGEN_SYMBOL(kgen_device_close);

/* The command list orders its own commands, so launches need no barrier after them. */
#define KGEN_QUEUE_IN_ORDER 1u

/* Where a call's memory lives and its work goes. A null queue is the calling thread alone. */
typedef struct kgen_queue {
  kgen_device *device;         /* NULL for host memory */
  void *stream;                /* a CUstream or a ze_command_list_handle_t */
  const kgen_threads *threads; /* for host memory; NULL for the calling thread alone */
  uint32_t flags;
} kgen_queue;

/* ---- Weights ---- */

/* What a pack function fills in. It owns nothing, and may be copied freely. */
typedef struct kgen_packed {
  const void *data;
  uint64_t layout; /* names the kernel, the weight, the target and the arrangement */
} kgen_packed;

/* Workspaces and packed weights start at a multiple of this. */
#define KGEN_BUFFER_ALIGNMENT 16

#ifdef __cplusplus
}
#endif
#endif
