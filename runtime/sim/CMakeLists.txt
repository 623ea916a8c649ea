# The simulator: a Level Zero driver that runs SPIR-V on Intel's CPU OpenCL runtime, or
# executes the machine code that Intel's compiler makes for Battlemage.

find_path(KGEN_LEVEL_ZERO_INCLUDE_DIR level_zero/ze_ddi.h)
find_path(KGEN_OPENCL_INCLUDE_DIR CL/cl.h)
if(NOT KGEN_LEVEL_ZERO_INCLUDE_DIR OR NOT KGEN_OPENCL_INCLUDE_DIR)
  message(STATUS "kgen: no Level Zero or OpenCL headers, so the xpu simulator is not built")
  return()
endif()

function(kgen_add_simulator name)
  set(sources Device.cpp Driver.cpp Engine.cpp Events.cpp Graphs.cpp Lists.cpp Locate.cpp Memory.cpp
              Modules.cpp OpenCl.cpp Settings.cpp Spirv.cpp)
  set(executor Arithmetic.cpp Battlemage.cpp Blocks.cpp Cache.cpp Decode.cpp DecodeMessage.cpp
               DecodeOperand.cpp Description.cpp Group.cpp Launch.cpp Math.cpp Matrix.cpp
               Messages.cpp Meter.cpp Ocloc.cpp Registers.cpp Shortcuts.cpp Spaces.cpp Thread.cpp)
  list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/)
  list(TRANSFORM executor PREPEND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/xe2/)
  # Unoptimised, the executor is too slow to test with.
  set_source_files_properties(${executor} PROPERTIES COMPILE_OPTIONS -O2)
  set_property(SOURCE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/xe2/Arithmetic.cpp APPEND
               PROPERTY COMPILE_OPTIONS -frounding-math)
  find_package(Threads REQUIRED)
  add_library(${name} MODULE ${sources} ${executor})
  target_compile_features(${name} PRIVATE cxx_std_20)
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../..)
  target_include_directories(${name} SYSTEM PRIVATE ${KGEN_LEVEL_ZERO_INCLUDE_DIR}
                             ${KGEN_OPENCL_INCLUDE_DIR})
  if(KGEN_TOOLS_DIR AND NOT SKBUILD)
    target_compile_definitions(${name} PRIVATE KGEN_SIM_OPENCL_FOLDER="${KGEN_TOOLS_DIR}/venv/lib")
  endif()
  target_link_libraries(${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  # The loader unloads its drivers at exit, when the simulator's threads may still be running.
  target_link_options(${name} PRIVATE LINKER:-z,nodelete
                      LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endfunction()

kgen_add_simulator(kgen_sim)
# It loads into any engine, whichever C++ library that has, and keeps out of its operator new.
target_link_options(kgen_sim PRIVATE -static-libstdc++)
install(TARGETS kgen_sim LIBRARY DESTINATION lib)
