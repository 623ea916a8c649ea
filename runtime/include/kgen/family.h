/* Kernels that a kgen_kernel alone cannot describe: those with lists or ranges of parameters, with
 * strided or optional tensors, with the types after KGEN_BOOL, or with writes that are not a
 * token's own row. Such a kernel is a *family*: one argument struct, and *cases* that each hold the
 * code for some values of the parameters. */
#ifndef KGEN_FAMILY_H
#define KGEN_FAMILY_H

#include "kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What args_init leaves in a family's strides: as for a dense tensor of the call's sizes. */
#define KGEN_DENSE INT64_MIN
/* And in its parameters, so that a call refuses one that was never set. */
#define KGEN_UNSET INT64_MIN

#define KGEN_MOST_PARAMETERS 32
#define KGEN_MOST_STEPS 256

typedef enum kgen_parameter_kind {
  KGEN_PARAMETER_INTEGER, /* its field is an int64_t */
  KGEN_PARAMETER_BOOLEAN, /* an int64_t of 0 or 1 */
  KGEN_PARAMETER_TYPE,    /* an int64_t that holds a kgen_type */
  KGEN_PARAMETER_FLOAT    /* a double */
} kgen_parameter_kind;

typedef struct kgen_parameter {
  const char *name;
  const char *built; /* every case's values, as in "[4096, 1..16384]" */
  kgen_parameter_kind kind;
  size_t offset;
  int64_t least, most; /* in this case; a float's bits */
  /* The input whose type, or whose axis after any T or height, shows it; or -1. */
  int32_t tensor, axis;
  int32_t order; /* that axis depends only on the parameters of a lower order besides */
} kgen_parameter;

/* A case computes its sizes from its parameters, step by step. */
typedef enum kgen_operation {
  KGEN_STEP_CONSTANT,  /* `first` */
  KGEN_STEP_PARAMETER, /* the one with the index `first` */
  KGEN_STEP_ADD,       /* from here on, `first` and `second` are indices of earlier steps */
  KGEN_STEP_MULTIPLY,
  KGEN_STEP_DIVIDE, /* as the language's // and % */
  KGEN_STEP_MODULO,
  KGEN_STEP_AT_LEAST /* 1 or 0 */
} kgen_operation;

typedef struct kgen_step {
  kgen_operation operation;
  int64_t first, second;
} kgen_step;

/* The case serves a call only if that step gives something other than 0. */
typedef struct kgen_check {
  int32_t step;
  const char *message;
} kgen_check;

/* An axis's length: `multiple`, times the value of that step unless it is -1. */
typedef struct kgen_length {
  int32_t step;
  int64_t multiple;
} kgen_length;

/* What a kgen_tensor leaves out. Its `shape` has the most that each axis can be. */
typedef struct kgen_layout {
  /* After the pointer and any height comes an int64_t stride for every axis. A plan whose alignment
   * for the tensor is not 0 needs the last of them to be 1. */
  int32_t is_strided;
  /* The pointer may be null. A scalar is followed by a uint8_t that says whether it is given. */
  int32_t is_optional;
  const kgen_length *lengths; /* NULL if they are fixed */
} kgen_layout;

/* A family, or one of its cases. A family has no variants, and the tensors of its first case. */
typedef struct kgen_family {
  kgen_kernel kernel;
  uint32_t *reported;
  int32_t parameter_count;
  const kgen_parameter *parameters;
  const kgen_layout *layouts; /* one for each tensor */
  int32_t case_count;         /* 0 in a case */
  const struct kgen_family *const *cases;
  int32_t step_count;
  const kgen_step *steps;
  int32_t check_count;
  const kgen_check *checks;
  int32_t size_count; /* steps whose values the entries take, just before the workspace */
  const int32_t *sizes;
} kgen_family;

/* NULL for a kernel that is neither a family nor a case. */
static inline const kgen_family *kgen_family_of(const kgen_kernel *kernel) {
  /* NOLINTNEXTLINE(modernize-use-nullptr,bugprone-casting-through-void): this is also C. */
  return kernel && !kernel->reported ? (const kgen_family *)(const void *)kernel : NULL;
}

/* The first case that fits the parameters in `args`. Any other kernel is its own only case. Calls
 * that take a variant or pack a weight need a case. The rest take a family too. */
kgen_status kgen_select(const kgen_kernel *kernel, const void *args, const kgen_kernel **chosen)
    KGEN_SYMBOL(kgen_select);

/* The same, but first sets in `args` each parameter that is unset, from the tensors' types and
 * shapes. A range that they do not show stays unset. */
kgen_status kgen_infer(const kgen_kernel *kernel, const kgen_tensor_query *tensors,
                       size_t tensor_count, void *args, const kgen_kernel **chosen)
    KGEN_SYMBOL(kgen_infer);

/* A tensor's type and shape in such a call. */
kgen_status kgen_shape(const kgen_kernel *kernel, int32_t tensor, const void *args,
                       kgen_tensor_query *shape) KGEN_SYMBOL(kgen_shape);

/* A program may also hold the runtime of an older folder, which knows no families, and the linker
 * may take its functions. From here on, these go by names that only a newer runtime has. */
#define KGEN_SECOND_NAME(name) extern __typeof__(name) name##_v2 KGEN_SYMBOL(name##_v2)
KGEN_SECOND_NAME(kgen_accepts);
KGEN_SECOND_NAME(kgen_args_init);
KGEN_SECOND_NAME(kgen_bind);
KGEN_SECOND_NAME(kgen_bind_pack);
KGEN_SECOND_NAME(kgen_choose);
KGEN_SECOND_NAME(kgen_find);
KGEN_SECOND_NAME(kgen_find_variant);
KGEN_SECOND_NAME(kgen_group_count);
KGEN_SECOND_NAME(kgen_last_run);
KGEN_SECOND_NAME(kgen_load);
KGEN_SECOND_NAME(kgen_pack);
KGEN_SECOND_NAME(kgen_pack_variant);
KGEN_SECOND_NAME(kgen_packed_size);
KGEN_SECOND_NAME(kgen_plan_workspace_size);
KGEN_SECOND_NAME(kgen_run);
KGEN_SECOND_NAME(kgen_run_variant);
KGEN_SECOND_NAME(kgen_slot_count);
KGEN_SECOND_NAME(kgen_type_name);
KGEN_SECOND_NAME(kgen_type_size);
KGEN_SECOND_NAME(kgen_workspace_size);
KGEN_SECOND_NAME(kgen_xpu_open);
#define kgen_accepts kgen_accepts_v2
#define kgen_args_init kgen_args_init_v2
#define kgen_bind kgen_bind_v2
#define kgen_bind_pack kgen_bind_pack_v2
#define kgen_choose kgen_choose_v2
#define kgen_find kgen_find_v2
#define kgen_find_variant kgen_find_variant_v2
#define kgen_group_count kgen_group_count_v2
#define kgen_last_run kgen_last_run_v2
#define kgen_load kgen_load_v2
#define kgen_pack kgen_pack_v2
#define kgen_pack_variant kgen_pack_variant_v2
#define kgen_packed_size kgen_packed_size_v2
#define kgen_plan_workspace_size kgen_plan_workspace_size_v2
#define kgen_run kgen_run_v2
#define kgen_run_variant kgen_run_variant_v2
#define kgen_slot_count kgen_slot_count_v2
#define kgen_type_name kgen_type_name_v2
#define kgen_type_size kgen_type_size_v2
#define kgen_workspace_size kgen_workspace_size_v2
#define kgen_xpu_open kgen_xpu_open_v2

#ifdef __cplusplus
}
#endif
#endif
