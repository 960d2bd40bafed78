add_subdirectory(gpu/floors)

add_executable(store_latest store_latest.c)
target_link_libraries(store_latest PRIVATE wg_store strict_warnings)
set_target_properties(store_latest PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

add_executable(dcgm_latest dcgm_latest.c)
target_link_libraries(dcgm_latest PRIVATE libdcgm wg_base dcgm_headers strict_warnings)
set_target_properties(dcgm_latest PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
