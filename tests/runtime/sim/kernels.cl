#define SUBGROUPS __attribute__((intel_reqd_sub_group_size(16)))

// Each thread gets its group's sum, plus its neighbour's value.
SUBGROUPS __attribute__((reqd_work_group_size(512, 1, 1))) kernel void
group_sum(global const float *in, global float *out) {
  local float sums[32];
  float value = in[get_global_id(0)];
  float subgroupSum = sub_group_reduce_add(value);
  if (get_sub_group_local_id() == 0)
    sums[get_sub_group_id()] = subgroupSum;
  barrier(CLK_LOCAL_MEM_FENCE);
  float sum = 0;
  for (int i = 0; i < 32; ++i)
    sum += sums[i];
  out[get_global_id(0)] = sum + sub_group_shuffle_xor(value, 1);
}

kernel void store(global int *out, long index, int value) { out[index] = value; }
