# Each test starts several interpreters and builds. With this environment they compile PyTorch's
# Python modules, and each C++ source, only once.
set(torch_caches PYTHONDONTWRITEBYTECODE= PYTHONPYCACHEPREFIX=${PROJECT_BINARY_DIR}/pycache)
if(KGEN_CCACHE)
  # PyTorch would put a ccache of its own in front, which turns the inner one off.
  list(APPEND torch_caches CXX=${CMAKE_CURRENT_LIST_DIR}/compile-once TORCH_NO_COMPILER_WRAPPER=1)
endif()
