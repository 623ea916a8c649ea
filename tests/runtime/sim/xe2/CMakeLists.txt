kgen_pytest(xe2_executor FILES . ARGS --tb=short LABELS xpu long
            ENVIRONMENT KGEN_OCLOC=$<$<BOOL:${KGEN_OCLOC}>:${KGEN_OCLOC}>)

kgen_doctest(xe2_cache_model SOURCES CacheTest.cpp ${PROJECT_SOURCE_DIR}/runtime/sim/xe2/Cache.cpp
             LABELS xpu NO_MLIR)
