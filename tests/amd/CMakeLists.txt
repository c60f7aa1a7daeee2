# Builds a ROCm whose libamdhip64 is the interpreter, in the folder `rocm`. See docs/amd.md.
cmake_minimum_required(VERSION 3.22)
project(amdsim LANGUAGES CXX)

set(ROCM "" CACHE PATH "A ROCm 6 with hipRTC and comgr")
find_package(Threads REQUIRED)
find_library(COMGR amd_comgr PATHS ${ROCM}/lib NO_DEFAULT_PATH NO_CACHE REQUIRED)
find_path(HIP_INCLUDE hip/hip_runtime_api.h HINTS ${ROCM}/include)
if(NOT HIP_INCLUDE)
  message(FATAL_ERROR "HIP's headers were not found. Debian and Ubuntu have them in libamdhip64-dev.")
endif()

file(GLOB sources CONFIGURE_DEPENDS gpu/*.cpp hip/*.cpp isa/*.cpp)
add_library(amdhip64 SHARED ${sources})
target_compile_features(amdhip64 PRIVATE cxx_std_20)
target_compile_definitions(amdhip64 PRIVATE __HIP_PLATFORM_AMD__)
target_compile_options(amdhip64 PRIVATE -O2 -march=native -fvect-cost-model=dynamic -fvisibility=hidden
  -ffp-contract=off -fno-math-errno -fno-trapping-math -Wall -Wextra -Wno-missing-field-initializers)
target_include_directories(amdhip64 PRIVATE .)
target_include_directories(amdhip64 SYSTEM PRIVATE ${HIP_INCLUDE} ${PROJECT_BINARY_DIR}/include)
target_link_libraries(amdhip64 PRIVATE ${COMGR} Threads::Threads)
set_target_properties(amdhip64 PROPERTIES LIBRARY_OUTPUT_DIRECTORY rocm/lib)

function(link_into folder)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  foreach(path ${ARGN})
    cmake_path(GET path FILENAME name)
    file(CREATE_LINK ${path} ${PROJECT_BINARY_DIR}/${folder}/${name} SYMBOLIC)
  endforeach()
endfunction()

# hiplet takes the hipRTC that lies beside libamdhip64.
file(GLOB libraries ${ROCM}/lib/*.so*)
list(FILTER libraries EXCLUDE REGEX libamdhip64)
link_into(rocm/lib ${libraries})
link_into(include ${ROCM}/include/amd_comgr)

# conda-forge's ROCm needs its own C++ library, which must be found before the system's.
file(GLOB libraries ${ROCM}/lib/libstdc++.so.*)
link_into(first ${libraries})
