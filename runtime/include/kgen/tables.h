/* What the kernels' tables are written with. Programs have no use for it. */
#ifndef KGEN_TABLES_H
#define KGEN_TABLES_H

#define KGEN_HIDDEN extern "C" __attribute__((visibility("hidden")))

#define KGEN_DECLARE_ENTRY(name) KGEN_HIDDEN void name(const uint64_t *, int64_t, int64_t)

/* For callers without the header, such as dlsym. */
#define KGEN_PLAIN_NAME(name, linked)                                                              \
  extern "C" __typeof__(name) kgen_plain_##name __asm__(#name) __attribute__((weak, alias(linked)))

/* Code for another architecture is left out, and the runtime then falls back or says why. */
#ifdef __x86_64__
#define KGEN_ON_X86_64(name) name
#else
#define KGEN_ON_X86_64(name) nullptr
#endif
#ifdef __aarch64__
#define KGEN_ON_AARCH64(name) name
#else
#define KGEN_ON_AARCH64(name) nullptr
#endif

/* With -flto, Clang cannot branch on a size. It refuses a negative gap, and shows the line. */
#ifdef __clang__
#define KGEN_REFUSE_NEGATIVE(number, message) ".skip " number " /* " message " */\n"
#else
#define KGEN_REFUSE_NEGATIVE(number, message) ".iflt " number "\n.error \"" message "\"\n.endif\n"
#endif

/* Defines `name` as a file's bytes and a zero. Text may have gained a licence or longer line ends.
 * The name is a hash of the bytes, so equal files merge, and a compiler cache sees each change. */
#if defined(__SYCL_DEVICE_ONLY__) || defined(__CUDA_ARCH__)
#define KGEN_CODE_FILE(name, folder, file, bytes) KGEN_HIDDEN const char name[];
#else
/* clang-format off */
#define KGEN_CODE_FILE(name, folder, file, bytes)                                                  \
  KGEN_HIDDEN const char name[];                                                                   \
  __asm__(".ifndef " #name "\n"                                                                    \
          ".pushsection .rodata." #name ",\"a\"\n"                                                 \
          ".weak " #name "\n"                                                                      \
          ".hidden " #name "\n"                                                                    \
          ".balign 8\n"                                                                            \
          #name ":\n"                                                                              \
          ".L" #name ":\n"                                                                         \
          ".incbin \"" folder file "\"\n"                                                          \
          KGEN_REFUSE_NEGATIVE(". - .L" #name " - " #bytes,                                        \
                               file " is cut short, or is a Git LFS pointer")                      \
          ".byte 0\n"                                                                              \
          ".popsection\n"                                                                          \
          ".endif");
/* clang-format on */
#endif

#endif
