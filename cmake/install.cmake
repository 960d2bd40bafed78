include(CMakePackageConfigHelpers)
include(cmake/manuals.cmake)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME main)

install(TARGETS warpgauge)
configure_file(deploy/warpgauge-install-cupti warpgauge-install-cupti COPYONLY)
install(PROGRAMS deploy/warpgauge-install-cupti TYPE BIN)
manuals(main warpgauge warpgauge-install-cupti)
install(DIRECTORY docs/ TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY etc/ DESTINATION ${CMAKE_INSTALL_DATADIR}/warpgauge FILES_MATCHING PATTERN *.csv)
set(shared ${CMAKE_INSTALL_DATADIR}/warpgauge)
install(PROGRAMS deploy/slurm/health-check DESTINATION ${shared}/slurm)
install(PROGRAMS deploy/node-problem-detector/check DESTINATION ${shared}/node-problem-detector)
install(FILES deploy/node-problem-detector/warpgauge.json DESTINATION ${shared}/node-problem-detector)

# The program looks for the simulator here, whatever the system calls its library folder.
cmake_path(SET sim NORMALIZE ${CMAKE_INSTALL_BINDIR}/../lib/warpgauge/sim)
install(TARGETS warpgauge-inject DESTINATION ${sim})
if(TARGET warpgauge-sim)
  install(TARGETS warpgauge-sim DESTINATION ${sim})
  install(TARGETS sim_lib_nvml sim_lib_cuda sim_lib_cupti DESTINATION ${sim}/lib)
  install(TARGETS sim_lib-470_nvml sim_lib-470_cuda DESTINATION ${sim}/lib-470)
  install(DIRECTORY sim/scenarios DESTINATION ${sim})
endif()

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/warpgauge)
install(FILES include/warpgauge.h TYPE INCLUDE)
install(TARGETS libwarpgauge EXPORT warpgauge INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT warpgauge NAMESPACE warpgauge:: FILE warpgaugeConfig.cmake DESTINATION ${package})
write_basic_package_version_file(warpgaugeConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/warpgaugeConfigVersion.cmake DESTINATION ${package})

# Relative to the file itself, so that `cmake --install --prefix` and a moved tree both work.
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/warpgauge.pc.in warpgauge.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/warpgauge.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

include(cmake/systemd.cmake)
include(cmake/dcgm_names.cmake)
include(cmake/packages.cmake)
