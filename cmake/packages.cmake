# A tarball for each component, and a .deb or, in a portable build, an RPM.
# scripts/package makes them.
set(CPACK_PACKAGE_CONTACT "warpgauge maintainers <maintainers@warpgauge.invalid>"
  CACHE STRING "The Maintainer field of the packages; the default address reaches nobody")
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_COMPONENTS_ALL main dcgm-names)
set(CPACK_COMPONENTS_GROUPING IGNORE)
set(CPACK_STRIP_FILES ON)
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/cmake/package_format.cmake)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "GPU telemetry and profiling engine")

set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)
set(platform ${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(name warpgauge)
if(WARPGAUGE_KIT)
  set(name warpgauge-portable)
endif()
set(CPACK_PACKAGE_FILE_NAME ${name}-${platform})
set(CPACK_ARCHIVE_MAIN_FILE_NAME ${name}-${platform})
set(CPACK_ARCHIVE_DCGM-NAMES_FILE_NAME ${name}-dcgm-names-${platform})

set(control ${PROJECT_BINARY_DIR}/debian)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_MAIN_PACKAGE_NAME warpgauge)
set(CPACK_DEBIAN_MAIN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_MAIN_DESCRIPTION
  "Serves the metrics of NVIDIA GPUs to Prometheus, and records their hardware
counters. It can be installed beside DCGM.")
# CPack's own shlibs file would offer the simulator's libraries as NVIDIA's.
get_target_property(soversion libwarpgauge SOVERSION)
file(WRITE ${control}/shlibs "libwarpgauge ${soversion} warpgauge (>= ${PROJECT_VERSION})\n")
file(GLOB scripts ${PROJECT_SOURCE_DIR}/deploy/debian/*)
set(CPACK_DEBIAN_MAIN_PACKAGE_CONTROL_EXTRA ${scripts} ${control}/shlibs)

set(CPACK_DEBIAN_DCGM-NAMES_PACKAGE_NAME warpgauge-dcgm-names)
set(CPACK_DEBIAN_DCGM-NAMES_PACKAGE_DEPENDS "warpgauge (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_DCGM-NAMES_PACKAGE_CONFLICTS
  "datacenter-gpu-manager, datacenter-gpu-manager-4-core, datacenter-gpu-manager-exporter")
set(CPACK_DEBIAN_DCGM-NAMES_PACKAGE_REPLACES ${CPACK_DEBIAN_DCGM-NAMES_PACKAGE_CONFLICTS})
set(CPACK_DEBIAN_DCGM-NAMES_DESCRIPTION
  "The commands dcgm-exporter, dcgmi and nv-hostengine as links to warpgauge, the
library libdcgm.so.4, and the counters files in /etc/dcgm-exporter. It takes the
place of DCGM.")
file(GLOB conffiles RELATIVE ${PROJECT_SOURCE_DIR}/etc ${PROJECT_SOURCE_DIR}/etc/*[a-z].csv)
list(TRANSFORM conffiles REPLACE "(.+)" "/etc/dcgm-exporter/\\1\n")
file(WRITE ${control}/conffiles ${conffiles})
file(WRITE ${control}/dcgm-names/shlibs "libdcgm 4 warpgauge-dcgm-names (>= ${PROJECT_VERSION})\n")
set(CPACK_DEBIAN_DCGM-NAMES_PACKAGE_CONTROL_EXTRA ${control}/conffiles
  ${control}/dcgm-names/shlibs ${PROJECT_SOURCE_DIR}/deploy/debian/triggers)

if(WARPGAUGE_KIT)
  set(CPACK_GENERATOR RPM TGZ)
  include(cmake/rpm.cmake)
endif()

set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
