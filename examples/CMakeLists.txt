# A project of its own, built against the installed package.
cmake_minimum_required(VERSION 3.20)
project(warpgauge_examples LANGUAGES C)

find_package(warpgauge 0.1 REQUIRED)

foreach(example list_metrics watch_fields)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE warpgauge::warpgauge)
endforeach()
