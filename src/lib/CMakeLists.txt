file(GLOB sources CONFIGURE_DEPENDS *.c)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

add_library(libwarpgauge SHARED ${sources})
target_include_directories(libwarpgauge PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(libwarpgauge PRIVATE wg_sources_nvidia_catalog wg_rpc_client strict_warnings)
# It stays loaded, as CUPTI does. guard.c says why the allocators are wrapped.
target_link_options(libwarpgauge PRIVATE LINKER:--version-script=${exports},-z,nodelete
  LINKER:--wrap=xcalloc,--wrap=xrealloc,--wrap=xstrdup)
set_target_properties(libwarpgauge PROPERTIES
  OUTPUT_NAME warpgauge EXPORT_NAME warpgauge VERSION ${PROJECT_VERSION} SOVERSION 0
  C_VISIBILITY_PRESET default LINK_DEPENDS ${exports}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
