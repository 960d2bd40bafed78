file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(warpgauge-inject MODULE ${sources})
target_link_libraries(warpgauge-inject PRIVATE wg_inject strict_warnings)
target_link_options(warpgauge-inject PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(warpgauge-inject PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sim)
