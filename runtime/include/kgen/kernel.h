/* A compiled kernel as plain data, and the calls that work on any kernel. A generated header's
 * functions are thin wrappers of these, and `args` is always that kernel's argument struct. */
#ifndef KGEN_KERNEL_H
#define KGEN_KERNEL_H

#include "runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum kgen_type {
  KGEN_F32,
  KGEN_F16,
  KGEN_BF16,
  KGEN_F8E4M3,
  KGEN_I64,
  KGEN_I32,
  KGEN_I8,
  KGEN_U8,
  KGEN_BOOL,
  KGEN_F8E5M2,
  KGEN_F8E8M0,
  KGEN_F4E2M1, /* an element is a byte of two values, the first in its low half */
  KGEN_I16,
  KGEN_U16,
  KGEN_U32
} kgen_type;

typedef enum kgen_role { KGEN_IN, KGEN_WEIGHT, KGEN_OUT, KGEN_INOUT } kgen_role;

/* What comes before a tensor's fixed shape, and so what its fields in the argument struct are. */
typedef enum kgen_extent {
  KGEN_SCALAR,    /* a value: a float for any float type, else an integer of the type's width */
  KGEN_SHARED,    /* a pointer, or a kgen_packed for a weight */
  KGEN_PER_TOKEN, /* a pointer, then an int64_t token stride in elements */
  KGEN_TABLE      /* a pointer, then an int64_t height */
} kgen_extent;

typedef struct kgen_tensor {
  const char *name; /* as in the spec */
  kgen_role role;
  kgen_type type;
  kgen_extent extent;
  int32_t rank; /* of `shape`, which leaves out the token axis or a table's height */
  const int64_t *shape;
  int64_t elements; /* the product of `shape` */
  size_t offset;    /* of its first field in the argument struct */
} kgen_tensor;

/* Runs groups first to end - 1 of a cpu or ref launch. */
typedef void (*kgen_host_function)(const uint64_t *slots, int64_t first, int64_t end);

typedef struct kgen_entry {
  const char *name;
  int32_t group_size;          /* threads in a GPU group; groups and grids have one axis */
  kgen_host_function function; /* cpu and ref only */
} kgen_entry;

/* A launch has the sum over its parts of ceil(tokens / tokens_per_tile) * groups_per_tile groups.
 * A part with 0 tokens_per_tile has one tile, whatever the token count. */
typedef struct kgen_grid_part {
  int64_t tokens_per_tile;
  int64_t groups_per_tile;
} kgen_grid_part;

typedef struct kgen_launch {
  int32_t entry; /* an index into the variant's entries */
  int32_t part_count;
  const kgen_grid_part *parts;
  int64_t nanoseconds_per_token; /* a rough time on one core */
  int32_t overlaps_previous;     /* cuda: it waits for the launch before by itself */
} kgen_launch;

/* Launches that run in order. Every plan of a variant gives the same bits. */
typedef struct kgen_plan {
  const char *schedule;
  int64_t max_tokens;
  const int64_t *alignments; /* in bytes, for each tensor's pointer and stride; NULL for any */
  int32_t launch_count;
  const kgen_launch *launches;
  int64_t workspace_bytes_per_token;
  int64_t workspace_token_multiple;
} kgen_plan;

/* A pack entry takes two pointers: the dense weight and the destination. */
typedef struct kgen_packing {
  int32_t tensor;
  int32_t entry;
  int64_t groups;
  size_t bytes;
  uint64_t layout;
} kgen_packing;

typedef struct kgen_binary {
  const char *device; /* what a native binary was compiled for, such as "bmg"; else NULL */
  const void *data;
  size_t size;
} kgen_binary;

/* A variant's `requirement`. On cuda it is a compute capability, such as 90, instead. */
enum {
  KGEN_NEEDS_NOTHING = 0,
  KGEN_NEEDS_X86_64 = 1,
  KGEN_NEEDS_AVX2 = 2,   /* x86-64-v3 */
  KGEN_NEEDS_AVX512 = 3, /* x86-64-v4 */
  KGEN_NEEDS_AVX512_BF16 = 4,
  KGEN_NEEDS_AMX_BF16 = 5,
  KGEN_NEEDS_NEON = 6,
  KGEN_NEEDS_DPAS = 7,
  KGEN_NEEDS_BF16_CONVERSION = 8,
  KGEN_NEEDS_FAST_BF16_DOT = 9 /* AVX-512 BF16 on an AMD core, where it outruns FMA */
};

/* One build of a kernel for one kind of device. */
typedef struct kgen_variant {
  kgen_target target;
  const char *name;
  int32_t requirement;
  kgen_binary code; /* SPIR-V, or PTX followed by a zero byte that `size` leaves out */
  int32_t native_count;
  const kgen_binary *natives;
  int32_t entry_count;
  const kgen_entry *entries;
  int32_t plan_count;
  const kgen_plan *plans;
  int32_t packing_count;
  const kgen_packing *packings;
} kgen_variant;

/* What the SPIR-V must be built with. */
#define KGEN_XPU_BUILD_OPTIONS "-ze-opt-greater-than-4GB-buffer-required"

typedef struct kgen_kernel {
  const char *name;   /* as in the spec */
  const char *symbol; /* with the prefix */
  const char *stamp;  /* the kgen version, the spec's hash and the options */
  int32_t tensor_count;
  const kgen_tensor *tensors;
  int32_t variant_count;
  const kgen_variant *variants; /* each target's best first */
  size_t args_size;             /* the struct starts with int64_t tokens */
  size_t workspace_offset;      /* of a pointer, then a size_t */
  uint32_t *reported; /* whether a fallback has been reported; NULL within a kgen_family */
} kgen_kernel;

/* ---- Running ---- */

/* Zeroes the struct and sets dense strides. Heights become -1, so that a run refuses an unset one.
 */
void kgen_args_init(const kgen_kernel *kernel, void *args) KGEN_SYMBOL(kgen_args_init);

/* Chooses the device's variant and compiles it. Loading again does nothing more. */
kgen_status kgen_load(const kgen_kernel *kernel, kgen_device *device) KGEN_SYMBOL(kgen_load);

/* The variant that calls on this queue use. */
kgen_status kgen_choose(const kgen_kernel *kernel, kgen_target target, const kgen_queue *queue,
                        const kgen_variant **variant) KGEN_SYMBOL(kgen_choose);

/* Enough for every call of up to `tokens` tokens. KGEN_AUTO gives enough for any target. */
kgen_status kgen_workspace_size(const kgen_kernel *kernel, kgen_target target, int64_t tokens,
                                size_t *bytes) KGEN_SYMBOL(kgen_workspace_size);

/* `tensor` is the weight's index among the kernel's tensors. KGEN_AUTO is enough for any target. */
kgen_status kgen_packed_size(const kgen_kernel *kernel, int32_t tensor, kgen_target target,
                             size_t *bytes) KGEN_SYMBOL(kgen_packed_size);

/* Packs the dense weight at `source` into `buffer`, in order with the queue's other work. */
kgen_status kgen_pack(const kgen_kernel *kernel, int32_t tensor, kgen_target target,
                      const void *source, void *buffer, size_t buffer_bytes, kgen_packed *packed,
                      const kgen_queue *queue) KGEN_SYMBOL(kgen_pack);

kgen_status kgen_run(const kgen_kernel *kernel, kgen_target target, const void *args,
                     const kgen_queue *queue) KGEN_SYMBOL(kgen_run);

typedef struct kgen_run_info {
  const kgen_kernel *kernel;
  const kgen_variant *variant;
  const kgen_plan *plan; /* NULL if there were no tokens */
} kgen_run_info;

/* What this thread's latest successful run used. All NULL before the first. */
kgen_run_info kgen_last_run(void) KGEN_SYMBOL(kgen_last_run);

/* ---- Is there a kernel for these tensors? ---- */

typedef struct kgen_tensor_query {
  const char *name;
  kgen_type type;
  int32_t rank; /* without the token axis or a table's height */
  int64_t shape[4];
} kgen_tensor_query;

/* KGEN_OK if the kernel was built for the target and has each of these tensors; else
 * KGEN_ERROR_UNAVAILABLE, and the message says what differs. */
kgen_status kgen_accepts(const kgen_kernel *kernel, kgen_target target,
                         const kgen_tensor_query *tensors, size_t tensor_count)
    KGEN_SYMBOL(kgen_accepts);

/* The first of `kernels` that kgen_accepts, or NULL. */
const kgen_kernel *kgen_find(const kgen_kernel *const *kernels, size_t kernel_count,
                             kgen_target target, const kgen_tensor_query *tensors,
                             size_t tensor_count) KGEN_SYMBOL(kgen_find);

/* ---- Forcing a variant or a plan, for tests and tuning ---- */

/* NULL if the kernel has none of that name. */
const kgen_variant *kgen_find_variant(const kgen_kernel *kernel, kgen_target target,
                                      const char *name) KGEN_SYMBOL(kgen_find_variant);

/* Readies one variant, or says why it cannot run. `device` is NULL for cpu and ref. */
kgen_status kgen_load_variant(const kgen_kernel *kernel, const kgen_variant *variant,
                              kgen_device *device) KGEN_SYMBOL(kgen_load_variant);

kgen_status kgen_pack_variant(const kgen_kernel *kernel, int32_t tensor,
                              const kgen_variant *variant, const void *source, void *buffer,
                              size_t buffer_bytes, kgen_packed *packed, const kgen_queue *queue)
    KGEN_SYMBOL(kgen_pack_variant);

/* `plan` is one of the variant's, or NULL for the usual choice. A forced plan serves any token
 * count, given its alignments and kgen_plan_workspace_size() bytes. */
kgen_status kgen_run_variant(const kgen_kernel *kernel, const kgen_variant *variant,
                             const kgen_plan *plan, const void *args, const kgen_queue *queue)
    KGEN_SYMBOL(kgen_run_variant);

size_t kgen_plan_workspace_size(const kgen_plan *plan, int64_t tokens)
    KGEN_SYMBOL(kgen_plan_workspace_size);

/* ---- Enqueuing by other means, such as SYCL ---- */

typedef enum kgen_slot_kind { KGEN_SLOT_POINTER, KGEN_SLOT_I64, KGEN_SLOT_F32 } kgen_slot_kind;

/* How many arguments each launch of the kernel takes. */
size_t kgen_slot_count(const kgen_kernel *kernel) KGEN_SYMBOL(kgen_slot_count);

/* Checks `args` as a run does, and gives the arguments that all launches share: each value in the
 * low bytes of a slot. `slots` and `kinds` (which may be NULL) hold kgen_slot_count() elements.
 * On entry *plan is NULL, or a plan to force. It comes back as the plan, or NULL for no tokens. */
kgen_status kgen_bind(const kgen_kernel *kernel, const kgen_variant *variant, const void *args,
                      uint64_t *slots, kgen_slot_kind *kinds, const kgen_plan **plan)
    KGEN_SYMBOL(kgen_bind);

/* Checks a pack as kgen_pack does, and gives what to launch with `source` and `buffer`. */
kgen_status kgen_bind_pack(const kgen_kernel *kernel, int32_t tensor, const kgen_variant *variant,
                           const void *source, void *buffer, size_t buffer_bytes,
                           const kgen_packing **packing) KGEN_SYMBOL(kgen_bind_pack);

int64_t kgen_group_count(const kgen_launch *launch, int64_t tokens) KGEN_SYMBOL(kgen_group_count);

/* A loaded variant's ze_module_handle_t or CUmodule, which the device still owns; or NULL. */
void *kgen_module_handle(const kgen_variant *variant, kgen_device *device)
    KGEN_SYMBOL(kgen_module_handle);

size_t kgen_type_size(kgen_type type) KGEN_SYMBOL(kgen_type_size);
const char *kgen_type_name(kgen_type type) KGEN_SYMBOL(kgen_type_name);

#ifdef __cplusplus
}
#endif
#endif
