// LLVM's allocators poison their slabs in header code, and the uninstrumented libLLVM and libMLIR
// then hand that memory out without unpoisoning it.
extern "C" const char *__asan_default_options() { return "allow_user_poisoning=0"; }
