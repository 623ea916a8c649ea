foreach(folder row/IR row/Transforms plan/IR plan/Transforms lane/IR lane/Transforms
        plan/Conversions/PlanToLane)
  add_subdirectory(${folder})
endforeach()
