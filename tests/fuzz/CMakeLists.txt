# targets/NAME.c becomes the program fuzz/NAME: a libFuzzer, or else one that replays files.
file(GLOB sources CONFIGURE_DEPENDS targets/*.c)
add_custom_target(fuzzers)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} ${source})
  if(WARPGAUGE_FUZZ)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz_${name} PRIVATE replay.c)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE wg_compat_dcgmi wg_tools_report wg_tools_record)
  target_include_directories(fuzz_${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  set_target_properties(fuzz_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)
  add_dependencies(fuzzers fuzz_${name})
endforeach()

target_link_libraries(fuzz_dcgm_replies PRIVATE wg_compat_libdcgm)
target_link_libraries(fuzz_trace_stream PRIVATE wg_tools_profile)
target_link_libraries(fuzz_history_file PRIVATE wg_tools_recorded)
target_link_libraries(fuzz_incident_file PRIVATE wg_tools_recorded)
target_link_libraries(fuzz_visible_devices PRIVATE wg_check)

# These two also need parts of the simulator.
target_sources(fuzz_scenario PRIVATE
  "$<FILTER:$<TARGET_OBJECTS:sim_tool>,EXCLUDE,/main\\.c\\.o$>")
target_link_libraries(fuzz_scenario PRIVATE sim_world wg_sources_nvidia_loads)
add_dependencies(fuzz_scenario sim_tool)
add_dependencies(fuzz_command_line sim_lib_cupti)
target_compile_definitions(fuzz_command_line PRIVATE SIM_LIBRARIES="${PROJECT_BINARY_DIR}/sim/lib")
if(WARPGAUGE_FUZZ)
  # Clang leaves the sanitizers' runtime to the program.
  target_link_options(sim_lib_cupti PRIVATE LINKER:-z,undefs)
endif()
