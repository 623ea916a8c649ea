# Each test starts several builds. With this environment they compile each C++ source only once.
if(KGEN_CCACHE)
  # PyTorch would put a ccache of its own in front, which turns the inner one off.
  set(torch_caches CXX=${CMAKE_CURRENT_LIST_DIR}/compile-once TORCH_NO_COMPILER_WRAPPER=1)
endif()
