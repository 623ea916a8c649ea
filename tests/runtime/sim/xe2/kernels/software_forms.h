// Intel's subgroup extensions for the CPU runtime, written from their specifications.

// Lane l has column l of A, of B and of the sum. B's words hold two rows each.
#define SOFTWARE_MATRIX_MAD(name, widen, Sum, Rows, rows)                                          \
  Sum OVERLOADED name(Rows a, int8 b, Sum sum) {                                                   \
    ROLLED for (uint m = 0; m < rows; ++m) {                                                       \
      ROLLED for (uint k = 0; k < 16; ++k) {                                                       \
        ushort left = sub_group_broadcast((uint)((ushort *)&a)[m], k);                             \
        ((float *)&sum)[m] += widen(left) * widen(((ushort *)&b)[k]);                              \
      }                                                                                            \
    }                                                                                              \
    return sum;                                                                                    \
  }
#define SOFTWARE_MATRIX_MADS(name, widen)                                                          \
  SOFTWARE_MATRIX_MAD(name, widen, float, short, 1)                                                \
  SOFTWARE_MATRIX_MAD(name, widen, float2, short2, 2)                                              \
  SOFTWARE_MATRIX_MAD(name, widen, float4, short4, 4)                                              \
  SOFTWARE_MATRIX_MAD(name, widen, float8, short8, 8)

#define WIDEN_BF16(bits) as_float((uint)(bits) << 16)
#define WIDEN_F16(bits) (float)as_half(bits)
SOFTWARE_MATRIX_MADS(madBf16, WIDEN_BF16)
SOFTWARE_MATRIX_MADS(madF16, WIDEN_F16)

typedef struct {
  global uchar *base;
  int width, height, pitch;
  int2 at;
} Surface;

/// An element of a block, or null beyond the surface's edges.
global uchar *locate(Surface surface, int bytes, int row, int column) {
  int x = (surface.at.x + column) * bytes, y = surface.at.y + row;
  bool inside = x >= 0 && x < surface.width && y >= 0 && y < surface.height;
  return inside ? surface.base + y * surface.pitch + x : 0;
}

/// Copies one element, and returns where the next goes. What is beyond the edges reads as zero.
uchar *take(uchar *to, Surface surface, int bytes, int row, int column) {
  global uchar *from = locate(surface, bytes, row, column);
  ROLLED for (int i = 0; i < bytes; ++i) to[i] = from ? from[i] : 0;
  return to + bytes;
}

/// A lane gets its share of each row, block after block. Packing rows into words, as the VNNI
/// transform does, leaves a lane's bytes in this same order.
void readRows(Surface surface, int bytes, int rows, int columns, int blocks, uchar *to) {
  int share = columns / 16;
  ROLLED for (int i = 0; i < blocks * rows * share; ++i) {
    int block = i / share / rows;
    to = take(to, surface, bytes, i / share % rows, block * columns + LANE * share + i % share);
  }
}

/// Lane l gets row l.
void readTransposed(Surface surface, int bytes, int columns, uchar *to) {
  ROLLED for (int column = 0; column < columns; ++column) {
    to = take(to, surface, bytes, LANE, column);
  }
}

void writeRows(Surface surface, int bytes, int rows, const uchar *from) {
  ROLLED for (int i = 0; i < rows * bytes; ++i) {
    global uchar *to = locate(surface, bytes, i / bytes, LANE);
    if (to)
      to[i % bytes] = from[i];
  }
}

#define SURFACE(base, ...)                                                                         \
  (Surface) { (global uchar *)(base), __VA_ARGS__ }
#define READ_2D(bits, rows, columns, blocks, to, ...)                                              \
  readRows(SURFACE(__VA_ARGS__), bits / 8, rows, columns, blocks, (uchar *)(to))
#define READ_2D_VNNI READ_2D
#define READ_2D_TRANSPOSED(bits, columns, to, ...)                                                 \
  readTransposed(SURFACE(__VA_ARGS__), bits / 8, columns, (uchar *)(to))
#define WRITE_2D(bits, rows, from, ...)                                                            \
  writeRows(SURFACE(__VA_ARGS__), bits / 8, rows, (uchar *)(from))
#define PREFETCH_2D(...)

// Element i of lane l is at i * size + l.
#define READ_BLOCK(suffix, count, to, from)                                                        \
  for (int i = 0; i < count; ++i)                                                                  \
  (to)[i] = (from)[i * get_max_sub_group_size() + LANE]
#define WRITE_BLOCK(suffix, count, to, from)                                                       \
  for (int i = 0; i < count; ++i)                                                                  \
  (to)[i * get_max_sub_group_size() + LANE] = (from)[i]
