# The C library on its own: headers, a versioned libhiplet.so, find_package and pkg-config.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/hiplet)

set_target_properties(hiplet PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
install(TARGETS hiplet EXPORT hiplet)
install(DIRECTORY include/hiplet TYPE INCLUDE)
install(EXPORT hiplet NAMESPACE hiplet:: FILE hipletConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(hipletConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/hipletConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH include_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/hiplet.pc.in hiplet.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/hiplet.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
