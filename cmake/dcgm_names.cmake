# The files whose paths are DCGM's too. Only `cmake --install --component dcgm-names` installs them.
set(part COMPONENT dcgm-names EXCLUDE_FROM_ALL)
set(names dcgm-exporter dcgmi nv-hostengine)

foreach(name ${names})
  install(FILES ${PROJECT_BINARY_DIR}/${name} TYPE BIN ${part})
endforeach()
manuals(dcgm-names ${names})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR}-dcgm-names RENAME copyright ${part})

# DCGM's Python bindings look only in lib/ARCHITECTURE and lib64, and not in the linker's cache.
set(dcgm_libraries ${CMAKE_INSTALL_LIBDIR})
if(dcgm_libraries STREQUAL lib AND CMAKE_LIBRARY_ARCHITECTURE)
  set(dcgm_libraries lib/${CMAKE_LIBRARY_ARCHITECTURE})
endif()
install(TARGETS libdcgm LIBRARY DESTINATION ${dcgm_libraries} ${part})
install(DIRECTORY include/dcgm TYPE INCLUDE ${part})

# A counters file that is there already is the administrator's, and stays.
# Only the names that dcgm-exporter has there, so no list whose name ends in a version.
install(CODE "file(GLOB counters_files \"${PROJECT_SOURCE_DIR}/etc/*[a-z].csv\")" ${part})
install(CODE [[
  string(REGEX REPLACE "^/usr$" "" root "${CMAKE_INSTALL_PREFIX}")
  foreach(file ${counters_files})
    cmake_path(GET file FILENAME name)
    if(NOT EXISTS "$ENV{DESTDIR}${root}/etc/dcgm-exporter/${name}")
      file(INSTALL "${file}" DESTINATION "${root}/etc/dcgm-exporter")
    endif()
  endforeach()]] ${part})
