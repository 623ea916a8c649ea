// The built-ins that software_forms.h imitates, under the same short names.

#define madBf16 intel_sub_group_bf16_bf16_matrix_mad_k16
#define madF16 intel_sub_group_f16_f16_matrix_mad_k16

#define BLOCK_2D(operation, bits, rows, columns, blocks, base, ...)                                \
  intel_sub_group_2d_block_##operation##_##bits##b_##rows##r##columns##x##blocks##c(               \
      (global void *)(base), __VA_ARGS__)
#define READ_2D(bits, rows, columns, blocks, to, ...)                                              \
  BLOCK_2D(read, bits, rows, columns, blocks, __VA_ARGS__, (private void *)(to))
#define READ_2D_VNNI(bits, rows, columns, blocks, to, ...)                                         \
  BLOCK_2D(read_transform, bits, rows, columns, blocks, __VA_ARGS__, (private void *)(to))
#define READ_2D_TRANSPOSED(bits, columns, to, ...)                                                 \
  BLOCK_2D(read_transpose, bits, 16, columns, 1, __VA_ARGS__, (private void *)(to))
#define WRITE_2D(bits, rows, from, ...)                                                            \
  BLOCK_2D(write, bits, rows, 16, 1, __VA_ARGS__, (private void *)(from))
#define PREFETCH_2D(...) BLOCK_2D(prefetch, __VA_ARGS__)

#define READ_BLOCK(suffix, count, to, from)                                                        \
  vstore##count(intel_sub_group_block_read##suffix##count(from), 0, to)
#define WRITE_BLOCK(suffix, count, to, from)                                                       \
  intel_sub_group_block_write##suffix##count(to, vload##count(0, from))
