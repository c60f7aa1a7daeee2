# The tests of the C interface. They need HIP's headers and the CUDA toolkit's, and no GPU.

find_path(HIP_INCLUDE hip/hip_runtime_api.h PATHS $ENV{ROCM_PATH}/include /opt/rocm/include REQUIRED)
find_package(CUDAToolkit REQUIRED)
include_directories(${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/csrc)
include_directories(SYSTEM ${HIP_INCLUDE})
add_compile_definitions(_GNU_SOURCE __HIP_PLATFORM_AMD__)

add_library(hip_bindings OBJECT check_bindings.cpp)
add_library(cuda_bindings OBJECT check_bindings.cpp)
target_compile_definitions(cuda_bindings PRIVATE CHECK_CUDA)
target_include_directories(cuda_bindings SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})

# With ROCM_PATH set to this folder's `rocm`, any program that uses hiplet finds the double.
file(GLOB simulator ${PROJECT_SOURCE_DIR}/csrc/platform/*.c ${PROJECT_SOURCE_DIR}/csrc/platform/cpu/*.c)
add_library(amdhip64 MODULE rocm_double.c ${simulator} ${PROJECT_SOURCE_DIR}/csrc/core/status.c)
target_compile_definitions(amdhip64 PRIVATE HIPLET_ROCRAND=0 HL_VERSION="")
target_compile_options(amdhip64 PRIVATE -O2 -fno-sanitize=all)
target_link_options(amdhip64 PRIVATE -fno-sanitize=all)
set_target_properties(amdhip64 PROPERTIES C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY rocm/lib)

# From the library's objects, so that their allocations can be intercepted.
list(TRANSFORM HIPLET_ISAS PREPEND kernels_ OUTPUT_VARIABLE kernels)
add_executable(abi abi.c refusals.c scenarios.c trial.c $<TARGET_OBJECTS:hiplet>)
target_link_libraries(abi PRIVATE ${kernels} Threads::Threads ${CMAKE_DL_LIBS} m)
foreach(name malloc calloc realloc aligned_alloc posix_memalign strdup asprintf open_memstream mmap
             pthread_create)
  target_link_options(abi PRIVATE LINKER:--wrap=${name})
endforeach()

set(platform ${PROJECT_SOURCE_DIR}/csrc/platform)
add_executable(relay relay.c ${platform}/gpu/relay.c ${platform}/team.c)
target_link_libraries(relay PRIVATE Threads::Threads)
add_test(NAME relay-threads COMMAND relay)

# GCC 12's leak checker misreads the thread-local storage of loaded kernels, and crashes.
set(environment ROCM_PATH=${CMAKE_CURRENT_BINARY_DIR}/rocm ROCM_DOUBLE_LEAKS=1
                ASAN_OPTIONS=intercept_tls_get_addr=0)
foreach(device cpu rocm:0)
  foreach(test edges misuse memory threads)
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/${test}-${device})
    file(MAKE_DIRECTORY ${folder})
    add_test(NAME ${test}-${device} COMMAND abi ${device} ${test} WORKING_DIRECTORY ${folder})
    set_tests_properties(${test}-${device} PROPERTIES ENVIRONMENT "${environment}")
  endforeach()
endforeach()
