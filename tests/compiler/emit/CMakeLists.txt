kgen_pytest(vendored_folder FILES test_folder.py test_namesakes.py test_families.py LABELS runtime long
            ENVIRONMENT KGEN_TEST_OCLOC=$<$<BOOL:${KGEN_OCLOC}>:${KGEN_OCLOC}>)
kgen_pytest(generated_text FILES test_text.py test_manifest.py LABELS runtime)
