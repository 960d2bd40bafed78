# What a build with portable_toolchain.cmake adds: the kit's libraries, and the way to them.
set(own lib/warpgauge)
install(DIRECTORY ${WARPGAUGE_KIT}/bundled DESTINATION ${own})
install(DIRECTORY ${WARPGAUGE_KIT}/licences TYPE DOC)

# The program becomes a module; start.c says why.
get_target_property(layers warpgauge LINK_LIBRARIES)
add_library(warpgauge-program MODULE src/main.c)
target_link_libraries(warpgauge-program PRIVATE ${layers})
target_link_options(warpgauge-program PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(warpgauge-program PROPERTIES
  PREFIX "" OUTPUT_NAME warpgauge-${PROJECT_VERSION} C_VISIBILITY_PRESET default)
install(TARGETS warpgauge-program DESTINATION ${own})
set_target_properties(warpgauge PROPERTIES
  SOURCES ${PROJECT_SOURCE_DIR}/deploy/portable/start.c
  LINK_LIBRARIES "strict_warnings;${CMAKE_DL_LIBS}"
  BUILD_RPATH ${PROJECT_BINARY_DIR})
# Before glibc 2.34, a program that starts without libpthread cannot safely load it later.
target_link_options(warpgauge PRIVATE LINKER:--push-state,--no-as-needed,-lpthread,--pop-state)
add_dependencies(warpgauge warpgauge-program)

# The loader ignores $ORIGIN in a program that has file capabilities. The RPM's path serves then.
set_property(TARGET warpgauge PROPERTY INSTALL_RPATH $ORIGIN/../${own} /usr/${own})
set_property(TARGET warpgauge-program PROPERTY INSTALL_RPATH $ORIGIN/bundled)
set_property(TARGET libwarpgauge PROPERTY INSTALL_RPATH $ORIGIN/../${own}/bundled)
set_property(TARGET warpgauge-inject warpgauge-sim PROPERTY INSTALL_RPATH $ORIGIN/../bundled)
set_property(TARGET sim_lib_cuda sim_lib-470_cuda PROPERTY INSTALL_RPATH $ORIGIN/../../bundled)
