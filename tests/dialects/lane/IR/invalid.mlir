// RUN: kgen-opt --split-input-file --verify-diagnostics %s

func.func @too_wide(%p: !llvm.ptr, %i: i32) {
  // expected-error @+1 {{must move a power of two of like values, 16 bytes at most}}
  %0:4 = lane.load %p, %i {displacement = 0, scale = 8} : (!llvm.ptr, i32) -> (i64, i64, i64, i64)
  return
}

// -----

func.func @mixed(%p: !llvm.ptr, %i: i32, %mask: i1, %x: f32) {
  // expected-error @+1 {{must move a power of two of like values}}
  lane.store %p, %i, %mask, %x, %i {displacement = 0, scale = 4} : (!llvm.ptr, i32, i1, f32, i32) -> ()
  return
}

// -----

func.func @lost_sum(%word: i32, %sum: f32) {
  // expected-error @+1 {{must yield each sum}}
  %0 = lane.matrix %word, %word, %sum, %sum {operandSegmentSizes = array<i32: 1, 1, 2>} : (i32, i32, f32, f32) -> f32
  return
}

// -----

func.func @long_block(%p: !llvm.ptr, %i: i32) {
  // expected-error @+1 {{gives a lane up to 8 elements}}
  %0:8 = lane.block_load %p, %i {displacement = 0, scale = 2} : (!llvm.ptr, i32) -> (i32, i32, i32, i32, i32, i32, i32, i32)
  return
}

// -----

func.func @short_rows(%p: !llvm.ptr, %i: i32) {
  // expected-error @+1 {{of rows that have 16 or more}}
  %0:8 = lane.rows_load %p, %i, %i, %i {row_bytes = 32} : (!llvm.ptr, i32, i32, i32) -> (i32, i32, i32, i32, i32, i32, i32, i32)
  return
}
