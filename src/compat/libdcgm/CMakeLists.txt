set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# All of the layer, since nothing calls its functions. The map hides what is not DCGM's.
set_target_properties(wg_compat_libdcgm PROPERTIES C_VISIBILITY_PRESET default)
add_library(libdcgm SHARED $<TARGET_OBJECTS:wg_compat_libdcgm>)
target_link_libraries(libdcgm PRIVATE wg_compat_libdcgm)
target_link_options(libdcgm PRIVATE LINKER:--version-script=${exports},-Bsymbolic)
# dynolog takes DCGM's major version from the name that a link points to.
set_target_properties(libdcgm PROPERTIES OUTPUT_NAME dcgm VERSION 4.6.0 SOVERSION 4
  LINKER_LANGUAGE C LINK_DEPENDS ${exports} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
