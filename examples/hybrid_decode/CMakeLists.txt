cmake_minimum_required(VERSION 3.21)
project(hybrid_decode LANGUAGES CXX)

if(NOT TARGET kgen::kgen)
  find_package(kgen REQUIRED)
endif()
kgen_add_library(hybrid_layer SPEC layer.kgen TARGETS xpu)

add_executable(hybrid_decode main.cpp)
target_compile_features(hybrid_decode PRIVATE cxx_std_17)
target_link_libraries(hybrid_decode PRIVATE hybrid_layer ze_loader)
