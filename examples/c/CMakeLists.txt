# The C examples, against an installed hiplet. docs/c.md has the commands for the two in HIP.
cmake_minimum_required(VERSION 3.22)
project(hiplet_examples LANGUAGES C)
find_package(hiplet 0.1 REQUIRED)

set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
enable_testing()
foreach(part module queued random sampling fs graph neighbors cdf stencil gradient)
  add_executable(${part} ${part}.c)
  target_link_libraries(${part} PRIVATE hiplet::hiplet m)
  add_test(NAME ${part} COMMAND ${part})
endforeach()
