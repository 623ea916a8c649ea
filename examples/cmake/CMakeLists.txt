# A project that compiles its own spec as part of its build.
#   With kgen installed:  cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX
#   From kgen's sources:  cmake -S . -B build -DKGEN_REPOSITORY=URL -DKGEN_TAG=COMMIT
cmake_minimum_required(VERSION 3.25)
project(route LANGUAGES C CXX)

if(KGEN_REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(kgen GIT_REPOSITORY ${KGEN_REPOSITORY} GIT_TAG ${KGEN_TAG})
  FetchContent_MakeAvailable(kgen)
else()
  find_package(kgen 0.1 REQUIRED)
endif()

kgen_add_library(router SPEC router.kgen TARGETS cpu ref DEFINES E=8 K=2)

add_executable(route main.c)
target_link_libraries(route PRIVATE router)
