cmake_minimum_required(VERSION 3.20)
project(warpgauge VERSION 0.1.0 LANGUAGES C)

option(WARPGAUGE_WERROR "Treat compiler warnings in the source as errors" OFF)
option(WARPGAUGE_TESTS "Build the unit tests (needs cmocka)" OFF)

include(GNUInstallDirs)
include(cmake/compiler.cmake)
include(cmake/layers.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(EVENT REQUIRED IMPORTED_TARGET libevent_core libevent_extra)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)

add_subdirectory(src)
add_subdirectory(shim)
if(EXISTS ${PROJECT_SOURCE_DIR}/sim/CMakeLists.txt)
  add_subdirectory(sim)
endif()
if(WARPGAUGE_TESTS)
  add_subdirectory(tests/unit)
endif()
