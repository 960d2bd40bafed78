# layer([GROUP/]NAME DEPENDENCY...): that folder of src as the static library wg_NAME,
# or wg_tool_NAME for a tool.
function(layer folder)
  string(REPLACE tools/ tool_ name ${folder})
  get_filename_component(name ${name} NAME)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${folder}/*.c)
  add_library(wg_${name} STATIC ${sources})
  target_include_directories(wg_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(wg_${name} PUBLIC ${ARGN} PRIVATE strict_warnings)
endfunction()

# embed(TARGET SYMBOL FILE): the file's bytes as `const char SYMBOL[]`, with a NUL after them.
function(embed target symbol file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${hex}")
  set(source ${PROJECT_BINARY_DIR}/embedded/${symbol}.c)
  file(CONFIGURE OUTPUT ${source} CONTENT "const char ${symbol}[] = {${bytes}0};\n" @ONLY)
  target_sources(${target} PRIVATE ${source})
endfunction()
