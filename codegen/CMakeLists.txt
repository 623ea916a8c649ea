find_package(SPIRV-Tools REQUIRED)
if(EXISTS ${KGEN_TOOLS_DIR}/libSPIRV-Tools.a)
  set_target_properties(SPIRV-Tools-static PROPERTIES IMPORTED_CONFIGURATIONS ""
                        IMPORTED_LOCATION ${KGEN_TOOLS_DIR}/libSPIRV-Tools.a)
endif()

kgen_tablegen(kgen_codegen_passes Passes.td target Passes)
kgen_compiler_library(kgen_codegen
  SOURCES Backend.cpp Schedule.cpp Scheduler.cpp Search.cpp SetTarget.cpp Sizing.cpp SplitContractions.cpp
          cost/Demand.cpp cost/Estimate.cpp cost/GemmDemand.cpp cost/Group.cpp
          cpu/Bf16.cpp cpu/Cpu.cpp cpu/CpuScheduler.cpp cpu/Extensions.cpp cpu/InsertPrefetches.cpp
          cpu/LaneToCpu.cpp cpu/Lanes.cpp cuda/Cuda.cpp cuda/CudaTuning.cpp cuda/LaneToCuda.cpp
          cuda/Mailboxes.cpp cuda/NarrowStores.cpp gpu/Clusters.cpp gpu/Fusion.cpp gpu/GpuDefaults.cpp gpu/GpuLowering.cpp gpu/GpuScheduler.cpp  gpu/Tuning.cpp
          llvm/ToLlvm.cpp llvm/Translate.cpp ref/Expression.cpp ref/Ref.cpp
          xpu/LaneToXpu.cpp xpu/Shield.cpp xpu/Xpu.cpp xpu/XpuTuning.cpp
  LINK kgen_lane kgen_plan_transforms SPIRV-Tools-static DEPENDS kgen_codegen_passes)
