# An RPM for each component of a portable build.
set(CPACK_RPM_COMPONENT_INSTALL ON)
set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_ARCHITECTURE ${WARPGAUGE_ARCH})
set(CPACK_RPM_PACKAGE_LICENSE "See /usr/share/doc/warpgauge/copyright and licences")
set(CPACK_RPM_PACKAGE_VENDOR ${CPACK_PACKAGE_CONTACT})
set(CPACK_RPM_COMPRESSION_TYPE gzip)
set(CPACK_PACKAGE_RELOCATABLE OFF)
# rpm's own lists would offer the simulator's libraries as NVIDIA's.
set(CPACK_RPM_PACKAGE_AUTOREQPROV no)
set(CPACK_RPM_SPEC_MORE_DEFINE "%define _build_id_links none\n%define __os_install_post %{nil}")
# Folders that other packages own.
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION lib/systemd lib/systemd/system lib/sysusers.d
  lib64/cmake lib64/pkgconfig share/man share/man/man1 share/zsh share/zsh/site-functions
  share/bash-completion share/bash-completion/completions share/fish share/fish/vendor_completions.d)
list(TRANSFORM CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION PREPEND /usr/)

set(CPACK_RPM_MAIN_PACKAGE_NAME warpgauge)
set(CPACK_RPM_MAIN_PACKAGE_DESCRIPTION ${CPACK_DEBIAN_MAIN_DESCRIPTION})
set(CPACK_RPM_MAIN_PACKAGE_REQUIRES "glibc >= 2.28")
set(CPACK_RPM_MAIN_PACKAGE_PROVIDES "libwarpgauge.so.${soversion}()(64bit)")
set(CPACK_RPM_MAIN_POST_INSTALL_SCRIPT_FILE ${PROJECT_SOURCE_DIR}/deploy/rpm/post)
set(CPACK_RPM_MAIN_PRE_UNINSTALL_SCRIPT_FILE ${PROJECT_SOURCE_DIR}/deploy/rpm/preun)

set(CPACK_RPM_DCGM-NAMES_PACKAGE_NAME warpgauge-dcgm-names)
set(CPACK_RPM_DCGM-NAMES_PACKAGE_DESCRIPTION ${CPACK_DEBIAN_DCGM-NAMES_DESCRIPTION})
set(CPACK_RPM_DCGM-NAMES_PACKAGE_REQUIRES "warpgauge = ${PROJECT_VERSION}")
set(CPACK_RPM_DCGM-NAMES_PACKAGE_CONFLICTS ${CPACK_DEBIAN_DCGM-NAMES_PACKAGE_CONFLICTS})
set(CPACK_RPM_DCGM-NAMES_PACKAGE_PROVIDES "libdcgm.so.4()(64bit)")
set(CPACK_RPM_DCGM-NAMES_POST_INSTALL_SCRIPT_FILE ${PROJECT_SOURCE_DIR}/deploy/rpm/libraries)
set(CPACK_RPM_DCGM-NAMES_POST_UNINSTALL_SCRIPT_FILE ${PROJECT_SOURCE_DIR}/deploy/rpm/libraries)
list(TRANSFORM conffiles REPLACE "(.+)\n" "%config(noreplace) \\1"
  OUTPUT_VARIABLE CPACK_RPM_DCGM-NAMES_USER_FILELIST)
