/* The stream bridge orders CPU work on a GPU queue, without stopping the thread that feeds it.
 * It needs no generated kernel. For a SYCL queue, see sycl_bridge.hpp. */
#ifndef KGEN_BRIDGE_H
#define KGEN_BRIDGE_H

#include "status.h"

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-nullptr): this is also C. */

/* Serves any number of queues, and any number of threads may call it at once. */
typedef struct kgen_bridge kgen_bridge;

typedef enum kgen_bridge_mode {
  KGEN_BRIDGE_DEFAULT = 0,    /* what KGEN_BRIDGE says, or else the fastest that a queue allows */
  KGEN_BRIDGE_L0 = 1,         /* "l0": Level Zero events, and a worker that waits for them */
  KGEN_BRIDGE_HOST_TASK = 2,  /* "host_task": host tasks of SYCL, or a driver's host functions */
  KGEN_BRIDGE_SYNCHRONOUS = 3 /* "synchronous": each call returns when its work is done */
} kgen_bridge_mode;

const char *kgen_bridge_mode_name(kgen_bridge_mode mode) KGEN_SYMBOL(kgen_bridge_mode_name);

/* CPU work. It fails by throwing or by returning an error, whose text kgen_fail() can set. */
typedef kgen_status (*kgen_bridge_task)(void *user);

/* For an engine whose tasks only hand work to a pool of its own: returns when that pool has at most
 * `allow_n_pending` jobs left. It is called at each sync, after every earlier task has returned. */
typedef kgen_status (*kgen_bridge_drain)(void *user, int64_t allow_n_pending);

#define KGEN_BRIDGE_MIN_RING_SLOTS 2
#define KGEN_BRIDGE_MAX_RING_SLOTS 65536

typedef struct kgen_bridge_options {
  size_t size; /* set by kgen_bridge_options_init, so that fields can be added */
  kgen_bridge_mode mode;
  /* In l0 mode, an edge holds a slot of its queue's ring until the GPU has passed it. A full ring
   * grows by `ring_slots`. Only at `max_ring_slots` does the caller wait for the GPU. */
  int32_t ring_slots;
  int32_t max_ring_slots;
  int32_t idle_milliseconds; /* after which a queue's threads and events are released */
  kgen_bridge_drain drain;   /* may be NULL */
  void *drain_user;
} kgen_bridge_options;

static inline void kgen_bridge_options_init(kgen_bridge_options *options) {
  kgen_bridge_options defaults = {
      sizeof defaults, KGEN_BRIDGE_DEFAULT, 256, KGEN_BRIDGE_MAX_RING_SLOTS, 2000, NULL, NULL};
  *options = defaults;
}

/* ---- Queues ---- */

typedef enum kgen_bridge_queue_kind {
  KGEN_BRIDGE_NO_GPU = 0,
  KGEN_BRIDGE_COMMAND_LIST = 1,
  KGEN_BRIDGE_CUDA_STREAM = 2,
  KGEN_BRIDGE_ADAPTED = 3,
  KGEN_BRIDGE_ADAPTED_LEVEL_ZERO =
      4 /* `adapter` is the `base` of a kgen_bridge_level_zero_adapter */
} kgen_bridge_queue_kind;

/* How the bridge drives an in-order queue of another runtime. `queue` is only passed during the
 * call that it was given to. */
typedef struct kgen_bridge_adapter {
  kgen_status (*is_recording)(void *queue, int *recording);
  /* Enqueues function(argument). Later commands wait for it. */
  kgen_status (*host_task)(void *queue, void (*function)(void *), void *argument);
  /* Enqueues a barrier that also waits for `ze_event`, unless that is NULL. *marker is NULL or a
   * marker to reuse, and comes back as this barrier's. */
  kgen_status (*barrier)(void *queue, void *ze_event, void **marker);
  /* Never blocks, even while another thread waits for the queue. */
  kgen_status (*has_passed)(void *marker, int *passed);
  void (*free_marker)(void *marker);
} kgen_bridge_adapter;

/* For a runtime on Level Zero. With it, the bridge notices a lost device, and can be captured in a
 * graph that the driver records. */
typedef struct kgen_bridge_level_zero_adapter {
  kgen_bridge_adapter base;
  kgen_status (*device)(void *queue, void **ze_device);
  /* The queue's in-order immediate list, or NULL if it has none. Asked only while it records. */
  kgen_status (*command_list)(void *queue, void **ze_command_list);
} kgen_bridge_level_zero_adapter;

/* Names a queue, and owns nothing. Make one with a function below. */
typedef struct kgen_bridge_queue {
  kgen_bridge_queue_kind kind;
  void *handle;     /* the same in every call for one queue */
  void *ze_context; /* NULL if the queue is not on Level Zero */
  const kgen_bridge_adapter *adapter;
  void *adapted; /* the adapter's `queue` */
} kgen_bridge_queue;

/* Tasks run at once, on the calling thread. */
static inline kgen_bridge_queue kgen_bridge_no_gpu(void) {
  kgen_bridge_queue queue = {KGEN_BRIDGE_NO_GPU, NULL, NULL, NULL, NULL};
  return queue;
}

/* An immediate command list, in order or not. */
static inline kgen_bridge_queue kgen_bridge_command_list(void *ze_context, void *ze_command_list) {
  kgen_bridge_queue queue = {KGEN_BRIDGE_COMMAND_LIST, ze_command_list, ze_context, NULL, NULL};
  return queue;
}

/* A CUstream or a cudaStream_t. It uses host functions, in l0 mode too. */
static inline kgen_bridge_queue kgen_bridge_cuda_stream(void *stream) {
  kgen_bridge_queue queue = {KGEN_BRIDGE_CUDA_STREAM, stream, NULL, NULL, NULL};
  return queue;
}

/* Whether the queue is capturing a graph. */
kgen_status kgen_bridge_is_recording(kgen_bridge_queue queue, int *recording)
    KGEN_SYMBOL(kgen_bridge_is_recording);

/* ---- The bridge ---- */

/* `options` may be NULL. No thread starts before the first edge. */
kgen_status kgen_bridge_create(const kgen_bridge_options *options, kgen_bridge **bridge)
    KGEN_SYMBOL(kgen_bridge_create);

/* GPU to CPU: task(user) starts when the queue's earlier work has finished, and the queue goes on
 * meanwhile. A queue's tasks run one at a time, in order, on a thread of the bridge.
 *
 * The first failure of a task, a drain or the device is parked. The next submit, sync, check or
 * wait returns it, once. A call that returns an error has enqueued nothing. */
kgen_status kgen_bridge_submit(kgen_bridge *bridge, kgen_bridge_queue queue, kgen_bridge_task task,
                               void *user) KGEN_SYMBOL(kgen_bridge_submit);

/* CPU to GPU: the queue's later work waits until at most `allow_n_pending` of its earlier tasks are
 * unfinished. A task that failed counts as finished, so the queue cannot hang. */
kgen_status kgen_bridge_sync(kgen_bridge *bridge, kgen_bridge_queue queue, int64_t allow_n_pending)
    KGEN_SYMBOL(kgen_bridge_sync);

/* The mode that an edge on this queue would take now. */
kgen_status kgen_bridge_mode_of(kgen_bridge *bridge, kgen_bridge_queue queue,
                                kgen_bridge_mode *mode) KGEN_SYMBOL(kgen_bridge_mode_of);

/* Returns the parked failure, if there is one. */
kgen_status kgen_bridge_check(kgen_bridge *bridge) KGEN_SYMBOL(kgen_bridge_check);

/* Blocks until every edge and task is done, then checks. It cannot see a graph's edges before the
 * GPU reaches them. Not for use inside a task or a drain. */
kgen_status kgen_bridge_wait(kgen_bridge *bridge) KGEN_SYMBOL(kgen_bridge_wait);

/* Finishes one queue's edges and tasks, and releases its threads and events, which otherwise go
 * when they have been idle. Call this or shutdown before destroying a Level Zero context. Inside a
 * task or a drain, it returns at once, and the release follows when the work is done. */
kgen_status kgen_bridge_release(kgen_bridge *bridge, kgen_bridge_queue queue)
    KGEN_SYMBOL(kgen_bridge_release);

/* Releases every queue, and clears the parked failure. Other threads' edges wait meanwhile. The
 * next edge, or the replay of a graph, starts the bridge again. */
kgen_status kgen_bridge_shutdown(kgen_bridge *bridge) KGEN_SYMBOL(kgen_bridge_shutdown);

/* Shuts down and frees the bridge. No graph that holds its edges may run afterwards. Not for use
 * inside a task or a drain. NULL is ignored. */
kgen_status kgen_bridge_destroy(kgen_bridge *bridge) KGEN_SYMBOL(kgen_bridge_destroy);

/* NOLINTEND(modernize-use-nullptr) */

#ifdef __cplusplus
}
#endif
#endif
