# The tests of the C interface. They need no GPU.

include_directories(${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/csrc)
add_compile_definitions(_GNU_SOURCE)

# From the library's objects, so that their allocations can be intercepted.
list(TRANSFORM HIPLET_ISAS PREPEND kernels_ OUTPUT_VARIABLE kernels)
file(GLOB scenarios CONFIGURE_DEPENDS *scenarios.c)
add_executable(abi abi.c refusals.c trial.c ${scenarios} $<TARGET_OBJECTS:hiplet>)
target_link_libraries(abi PRIVATE ${kernels} Threads::Threads ${CMAKE_DL_LIBS} m)
foreach(name malloc calloc realloc aligned_alloc posix_memalign strdup asprintf open_memstream mmap
             pthread_create)
  target_link_options(abi PRIVATE LINKER:--wrap=${name})
endforeach()

set(platform ${PROJECT_SOURCE_DIR}/csrc/platform)
add_executable(relay relay.c ${platform}/gpu/relay.c ${platform}/team.c)
target_link_libraries(relay PRIVATE Threads::Threads)
add_test(NAME relay-threads COMMAND relay)

add_executable(ports ports.c)
target_link_libraries(ports PRIVATE hiplet Threads::Threads)
add_test(NAME ports-threads COMMAND ports)

add_executable(quota quota.c ${platform}/quota.c)
add_test(NAME quota COMMAND quota)

add_executable(streams streams.c)
target_link_libraries(streams PRIVATE hiplet)

# GCC 12's leak checker misreads the thread-local storage of loaded kernels, and crashes.
# hipRTC's LLVM replaces the signal stack of a thread that compiles, which ASan would then unmap.
set(environment AMDSIM_DEVICES=2 AMDSIM_LEAKS=1
                ASAN_OPTIONS=intercept_tls_get_addr=0:use_sigaltstack=0
                LSAN_OPTIONS=suppressions=${PROJECT_SOURCE_DIR}/tests/amd/leaks.supp)

# `ARGN` is a command to run them under.
function(add_abi_tests device)
  foreach(test edges misuse memory threads)
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/${test}-${device})
    file(MAKE_DIRECTORY ${folder})
    add_test(NAME ${test}-${device} COMMAND ${ARGN} $<TARGET_FILE:abi> ${device} ${test}
             WORKING_DIRECTORY ${folder})
    set_tests_properties(${test}-${device} PROPERTIES ENVIRONMENT "${environment}")
  endforeach()
endfunction()

add_abi_tests(cpu ${CMAKE_CROSSCOMPILING_EMULATOR})

# The rest need HIP's headers, the CUDA toolkit's, and a ROCm for this machine.
if(CMAKE_CROSSCOMPILING)
  return()
endif()
add_abi_tests(rocm:0 ${PROJECT_SOURCE_DIR}/tests/amd/run gfx942)

find_path(HIP_INCLUDE hip/hip_runtime_api.h PATHS $ENV{ROCM_PATH}/include /opt/rocm/include REQUIRED)
add_library(hip_bindings OBJECT check_bindings.cpp)
target_compile_definitions(hip_bindings PRIVATE __HIP_PLATFORM_AMD__)
target_include_directories(hip_bindings SYSTEM PRIVATE ${HIP_INCLUDE})

find_package(CUDAToolkit REQUIRED)
add_library(cuda_bindings OBJECT check_bindings.cpp)
target_compile_definitions(cuda_bindings PRIVATE CHECK_CUDA)
target_include_directories(cuda_bindings SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
