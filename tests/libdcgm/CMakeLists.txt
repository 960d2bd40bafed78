# Both are run from the plain build: one measures its heap, and the other has ThreadSanitizer.
if(WARPGAUGE_SANITIZE OR WARPGAUGE_FUZZ)
  return()
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)

add_executable(dcgm_cycles cycles.c)
target_link_libraries(dcgm_cycles PRIVATE dcgm_headers ${CMAKE_DL_LIBS})

# The library's own two layers are compiled again, and nothing else: the rest holds no state.
add_executable(dcgm_pollers pollers.c
  $<TARGET_PROPERTY:wg_compat_libdcgm,SOURCES> $<TARGET_PROPERTY:wg_compat_wire_client,SOURCES>)
target_compile_options(dcgm_pollers PRIVATE -fsanitize=thread -O1 -g1)
target_link_options(dcgm_pollers PRIVATE -fsanitize=thread)
target_link_libraries(dcgm_pollers PRIVATE wg_compat_libdcgm)
