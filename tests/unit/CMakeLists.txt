pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# .../LAYER/test_NAME.c becomes the program unit/LAYER_NAME, linked with that layer.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.c)
foreach(source ${sources})
  string(REGEX MATCH "([^/]*)/test_(.*)\\.c$" matched ${source})
  set(program ${CMAKE_MATCH_1}_${CMAKE_MATCH_2})
  add_executable(${program} ${source})
  get_filename_component(folder ${source} DIRECTORY)
  string(MAKE_C_IDENTIFIER wg_${folder} layer)
  target_link_libraries(${program} PRIVATE ${layer} PkgConfig::CMOCKA)
  target_include_directories(${program} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(${program} PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit)
endforeach()

# What these read is judged by the store.
target_link_libraries(nvml_device_fields PRIVATE wg_store)
target_link_libraries(nvml_device_questions PRIVATE wg_store)
