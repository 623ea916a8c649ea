include(Caches.cmake)

if(KGEN_SYCL_ROOT)
  set(sycl KGEN_SYCL_ROOT=${KGEN_SYCL_ROOT} LD_LIBRARY_PATH=${KGEN_SYCL_ROOT}/lib)
endif()
kgen_pytest(pytorch_ops FILES test_load.py test_ops.py test_backward.py test_sycl_choice.py test_xpu.py
            test_families.py test_two_libraries.py LABELS pytorch torch ENVIRONMENT ${sycl} ${torch_caches})
kgen_pytest(integration_page FILES test_integration_page.py LABELS pytorch torch docs
            ENVIRONMENT ${torch_caches})
kgen_pytest(corpus FILES test_corpus.py LABELS pytorch torch)
