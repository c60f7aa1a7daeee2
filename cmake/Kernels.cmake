# Kernels enter the library twice: as text for the run-time compilers, and as code for "cpu".

file(GLOB_RECURSE kernels CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/csrc csrc/*.hip)
file(GLOB embedded CONFIGURE_DEPENDS
  include/hiplet/device/*.h csrc/*/*.hip csrc/*/*.hpp csrc/*/*_args.h csrc/core/limits.h
  csrc/platform/tuning.h)

set(blobs "")
set(entries "")
foreach(path ${embedded})
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${path})
  string(REGEX REPLACE "^(include|csrc)/(.*)" "\\2" name ${name})
  string(MAKE_C_IDENTIFIER "hl_text_${name}" symbol)
  string(APPEND blobs "EMBED(${symbol}, \"${path}\")\n")
  string(APPEND entries "    {\"${name}\", ${symbol}},\n")
endforeach()
configure_file(csrc/core/embedded.c.in embedded.c @ONLY)
set_source_files_properties(${PROJECT_BINARY_DIR}/embedded.c PROPERTIES OBJECT_DEPENDS "${embedded}")
target_sources(hiplet PRIVATE ${PROJECT_BINARY_DIR}/embedded.c)

option(HIPLET_ROCRAND "Take Philox from rocRAND's headers if they are installed" ON)
find_path(HIPLET_ROCRAND_INCLUDE rocrand/rocrand_philox4x32_10.h PATHS $ENV{ROCM_PATH}/include /opt/rocm/include)
set(rocrand 0)
if(HIPLET_ROCRAND AND HIPLET_ROCRAND_INCLUDE)
  include(CheckCXXSourceCompiles)
  set(CMAKE_REQUIRED_INCLUDES ${PROJECT_SOURCE_DIR}/include ${HIPLET_ROCRAND_INCLUDE})
  set(CMAKE_REQUIRED_DEFINITIONS -DHIPLET_CPU_WAVE=1 -DHIPLET_ROCRAND=1)
  check_cxx_source_compiles("#include <math.h>\n#include <stdint.h>\nnamespace {
    #include <hiplet/device/philox.h>\n}\nint main() { return hiplet::philox(0, 0, 0).at[0]; }"
    HIPLET_ROCRAND_COMPILES)
  if(HIPLET_ROCRAND_COMPILES)
    set(rocrand 1)
  endif()
endif()
target_compile_definitions(hiplet PRIVATE HIPLET_ROCRAND=${rocrand})

set(wrappers "")
foreach(FILE ${kernels})
  configure_file(csrc/platform/cpu/builtin.cpp.in builtin/${FILE}.cpp @ONLY)
  list(APPEND wrappers ${PROJECT_BINARY_DIR}/builtin/${FILE}.cpp)
endforeach()

function(hiplet_cpu_kernels isa)
  add_library(kernels_${isa} OBJECT ${wrappers})
  target_include_directories(kernels_${isa} PRIVATE include csrc)
  if(rocrand)
    target_include_directories(kernels_${isa} SYSTEM PRIVATE ${HIPLET_ROCRAND_INCLUDE})
  endif()
  target_compile_definitions(kernels_${isa} PRIVATE HL_SECTION="hl_${isa}" HIPLET_ROCRAND=${rocrand})
  target_compile_options(kernels_${isa} PRIVATE ${ARGN} -fno-exceptions -fno-math-errno
    -fno-trapping-math -fno-strict-aliasing -Wno-unknown-pragmas -Wno-unused-function -Wno-psabi)
  target_link_libraries(hiplet PRIVATE kernels_${isa})
endfunction()

set(HIPLET_ISAS "base;avx2;avx512" CACHE STRING "Instruction sets to compile x86-64 kernels for")
set(flags_avx2 -march=haswell -mtune=generic)
set(flags_avx512 ${flags_avx2} -mavx512vl -mavx512dq -mavx512bw)
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set(HIPLET_ISAS base)
endif()
foreach(isa ${HIPLET_ISAS})
  hiplet_cpu_kernels(${isa} ${flags_${isa}})
endforeach()
