# Installs for `find_package(mesh)` and for pkg-config. The result can be moved as a whole.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/mesh")

install(FILES include/mesh.h include/mesh.hpp TYPE INCLUDE)
foreach(name IN LISTS mesh_libraries)
    install(FILES "${PROJECT_BINARY_DIR}/${mesh_${name}_file}" TYPE LIB)
    if(NOT name STREQUAL static)
        install(FILES include/mesh_udp.h include/mesh_udp.hpp include/mesh_${name}.h TYPE INCLUDE)
    endif()
    list(APPEND mesh_files ${mesh_${name}_file})
endforeach()
if(MESH_SHARED)
    install(TARGETS mesh_shared EXPORT mesh-shared INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
    install(EXPORT mesh-shared NAMESPACE mesh:: DESTINATION "${package_dir}")
endif()

configure_package_config_file(cmake/mesh-config.cmake.in mesh-config.cmake
    INSTALL_DESTINATION "${package_dir}" PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(mesh-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/mesh-config.cmake" "${PROJECT_BINARY_DIR}/mesh-config-version.cmake"
    DESTINATION "${package_dir}")

file(RELATIVE_PATH includes_from_pc
    "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/mesh.pc.in mesh.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/mesh.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
