kgen_doctest(fuzz_generator_test SOURCES GeneratorTest.cpp LINK kgen_fuzz)

file(GLOB regressions CONFIGURE_DEPENDS regressions/*.kgen)
function(kgen_fuzz_test name target seeds)
  add_test(NAME fuzz_${name} COMMAND kgen-fuzz -t ${target} --seeds ${seeds} ${ARGN} ${regressions})
  set_tests_properties(fuzz_${name} PROPERTIES SKIP_RETURN_CODE 3 LABELS fuzz
                       ENVIRONMENT "KGEN_SIM_MATH=worst;${simulator_cache}")
endfunction()
kgen_fuzz_test(cpu cpu 0..199)
kgen_fuzz_test(ref ref 200..229)
kgen_fuzz_test(xpu xpu 230..244 --simulate)
kgen_fuzz_test(bmg xpu 345..404 --simulate=bmg)
kgen_fuzz_test(cuda cuda 245..344)
kgen_pytest(fuzz_driver FILES test_driver.py)
