// What all the kernels share. The test defines SLOT, and REFERENCE on the CPU runtime.
#pragma OPENCL FP_CONTRACT OFF
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define SIMD16 __attribute__((intel_reqd_sub_group_size(16)))
#define SIMD32 __attribute__((intel_reqd_sub_group_size(32)))
#define OVERLOADED __attribute__((overloadable))
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("nounroll")

// get_global_linear_id would make each kernel several times as long.
#define ALONG(axis, outer) ((uint)get_global_id(axis) + (uint)get_global_size(axis) * (outer))
#define ID ALONG(0, ALONG(1, (uint)get_global_id(2)))
#define LOCAL_ID ((uint)get_local_id(0))
#define LANE get_sub_group_local_id()
#define SUBGROUP ((uint)get_group_id(0) * get_num_sub_groups() + get_sub_group_id())
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)

// Both buffers are rows of slots, and a work-item has one element in each slot.
#define IN(slot) in[(slot) * SLOT + ID]
#define PUT(value) (out[ID] = (value), out += SLOT)
