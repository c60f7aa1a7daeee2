cmake_minimum_required(VERSION 3.22)
project(hiplet VERSION 0.2.0 LANGUAGES C CXX)

include(GNUInstallDirs)
find_package(Threads REQUIRED)

option(HIPLET_PYTHON "Build the Python extension, and install into the package" OFF)
option(HIPLET_TESTS "Build the tests of the C interface" OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off)

file(GLOB_RECURSE host_sources CONFIGURE_DEPENDS csrc/*.c)
add_library(hiplet SHARED ${host_sources})
add_library(hiplet::hiplet ALIAS hiplet)
target_include_directories(hiplet
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE csrc)
target_compile_definitions(hiplet PRIVATE _GNU_SOURCE HL_VERSION="${PROJECT_VERSION}")
target_link_libraries(hiplet PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)
target_link_options(hiplet PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map LINKER:--as-needed LINKER:-z,nodelete)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64") # prefetching for a write, which old chips ignore
  set_source_files_properties(csrc/fs/batch.c PROPERTIES COMPILE_OPTIONS -mprfchw)
endif()

include(cmake/Kernels.cmake)
if(HIPLET_PYTHON)
  include(cmake/Python.cmake)
else()
  include(cmake/Install.cmake)
endif()
if(HIPLET_TESTS)
  enable_testing()
  add_subdirectory(tests/c)
endif()
