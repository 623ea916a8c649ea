kgen_pytest(xe2_executor FILES . ARGS --tb=short LABELS xpu
            ENVIRONMENT KGEN_OCLOC=$<$<BOOL:${KGEN_OCLOC}>:${KGEN_OCLOC}>)
