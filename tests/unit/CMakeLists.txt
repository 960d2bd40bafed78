pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# [GROUP/]LAYER/test_NAME.c becomes the program unit/LAYER_NAME, linked with that layer.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c
  */*/test_*.c)
foreach(source ${sources})
  string(REGEX MATCH "([^/]*)/test_(.*)\\.c$" matched ${source})
  set(program ${CMAKE_MATCH_1}_${CMAKE_MATCH_2})
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE wg_${CMAKE_MATCH_1} PkgConfig::CMOCKA)
  target_include_directories(${program} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(${program} PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit)
endforeach()
