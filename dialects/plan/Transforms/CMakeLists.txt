kgen_tablegen(kgen_plan_passes Passes.td plan Passes)
kgen_compiler_library(kgen_plan_transforms
  SOURCES AddFallbacks.cpp Bufferize.cpp ChooseDivisions.cpp ChooseKeptValues.cpp ChooseTopK.cpp
          CutPieces.cpp DistributeReductions.cpp FindContractions.cpp FormSweeps.cpp FuseMultiplyAdds.cpp
          FuseSideSums.cpp InsertBarriers.cpp Layouts.cpp Magnitudes.cpp OrderReductions.cpp
          OrderUpdates.cpp PackWeights.cpp Partition.cpp Slicer.cpp Unroll.cpp Workload.cpp
  LINK kgen_plan kgen_row_transforms DEPENDS kgen_plan_passes)
