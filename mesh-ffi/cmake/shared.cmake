# mesh::shared: the static library's code, exporting what the header declares and nothing else.

set(header "${PROJECT_SOURCE_DIR}/include/mesh.h")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${header}")
file(READ "${header}" text)
string(REGEX MATCHALL "\n(MeshStatus |const char \\*)mesh_[a-z0-9_]+" calls "${text}")
list(TRANSFORM calls REPLACE "^.*[ *]" "")

add_library(mesh_shared SHARED cmake/on_panic.c)
add_library(mesh::shared ALIAS mesh_shared)
target_link_libraries(mesh_shared PRIVATE mesh::static)
target_include_directories(mesh_shared PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
# The ABI only grows, so its number stays.
set_target_properties(mesh_shared PROPERTIES
    OUTPUT_NAME mesh EXPORT_NAME shared SOVERSION 0 C_VISIBILITY_PRESET default)

set(exports "${PROJECT_BINARY_DIR}/exports")
if(WIN32)
    list(JOIN calls "\n" lines)
    file(CONFIGURE OUTPUT "${exports}.def" CONTENT "EXPORTS\n${lines}\n")
    target_sources(mesh_shared PRIVATE "${exports}.def")
elseif(APPLE)
    list(JOIN calls "\n_" lines)
    file(CONFIGURE OUTPUT "${exports}" CONTENT "_${lines}\n")
    target_link_options(mesh_shared PRIVATE "LINKER:-exported_symbols_list,${exports}" LINKER:-dead_strip)
else()
    # `mesh_on_panic` is exported too, so that a program's own takes its place.
    file(CONFIGURE OUTPUT "${exports}" CONTENT "{ global: mesh_*; local: *; };\n")
    list(TRANSFORM calls PREPEND "LINKER:--undefined=")
    target_link_options(mesh_shared PRIVATE
        ${calls} "LINKER:--version-script=${exports}" LINKER:--gc-sections LINKER:--no-undefined)
endif()
