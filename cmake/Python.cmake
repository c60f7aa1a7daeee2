# The two extensions, and a copy of the library beside them inside the package.

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
file(GLOB public_headers CONFIGURE_DEPENDS include/hiplet/*.h include/hiplet/device/handles.h)

add_custom_command(OUTPUT _ffi.c
  COMMAND Python::Interpreter ${PROJECT_SOURCE_DIR}/python/generate_ffi.py ${CMAKE_C_COMPILER} _ffi.c
  DEPENDS python/generate_ffi.py python/capsule.c ${public_headers})
add_library(_ffi MODULE ${PROJECT_BINARY_DIR}/_ffi.c)
target_compile_options(_ffi PRIVATE -O1 -w)
add_library(_fast MODULE python/fast/calls.c python/fast/loans.c)
set_target_properties(_fast PROPERTIES C_VISIBILITY_PRESET hidden)
# It calls nothing in libc, but auditwheel refuses an extension that doesn't say which libc it is for.
target_link_options(_fast PRIVATE LINKER:--no-as-needed)

foreach(extension _ffi _fast)
  target_link_libraries(${extension} PRIVATE hiplet Python::Module)
  target_compile_definitions(${extension} PRIVATE Py_LIMITED_API=0x030a0000)
  set_target_properties(${extension} PROPERTIES PREFIX "" SUFFIX .abi3.so INSTALL_RPATH $ORIGIN)
endforeach()

install(TARGETS hiplet _ffi _fast LIBRARY DESTINATION hiplet)
install(DIRECTORY include DESTINATION hiplet)
