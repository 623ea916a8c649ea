/* Included once by each KERNEL.kernel.inc, to define what its KGEN_CODE_FILES lists.
 *
 * The assembler reads those files. It does not look beside the source, and a macro cannot cut the
 * last name off a path. So the way to them leads through a folder whose name starts as this
 * file's does. A build that rewrites __FILE__ defines KGEN_FOLDER instead, such as "/src/kernels/".
 */
#include "tables.h.parts/macros.h"

#ifdef KGEN_CODE_FILES
#ifdef KGEN_FOLDER
KGEN_CODE_FILES(KGEN_FOLDER)
#else
KGEN_CODE_FILES(__FILE__ ".parts/../../")
#endif
#undef KGEN_CODE_FILES
#endif
