# systemd reads these from lib, whatever the system calls its library folder.
set(from ${PROJECT_SOURCE_DIR}/deploy/systemd)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${from}/sandbox.in)
file(READ ${from}/sandbox.in sandbox)
foreach(unit warpgauge.service warpgauge-hostengine.service)
  configure_file(${from}/${unit}.in systemd/${unit} @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/systemd/${unit} DESTINATION lib/systemd/system)
endforeach()
install(FILES ${from}/warpgauge.socket DESTINATION lib/systemd/system)
install(FILES ${from}/sysusers.conf DESTINATION lib/sysusers.d RENAME warpgauge.conf)
install(FILES ${from}/pm.conf ${from}/socket.conf
  DESTINATION ${CMAKE_INSTALL_DATADIR}/warpgauge/systemd)
