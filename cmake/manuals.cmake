# manuals(COMPONENT PROGRAM...): builds and installs man pages and shell completions for those
# programs of the build folder. They are made from --help, so a cross build has none.
function(manuals component)
  if(CMAKE_CROSSCOMPILING)
    return()
  endif()
  set(out ${PROJECT_BINARY_DIR}/manuals/${component})
  set(tools ${PROJECT_SOURCE_DIR}/deploy/manuals)
  file(GLOB inputs ${tools}/*)
  foreach(program ${ARGN})
    list(APPEND steps
      COMMAND ${tools}/generate ${PROJECT_BINARY_DIR}/${program} ${PROJECT_VERSION} ${out})
  endforeach()
  add_custom_command(OUTPUT ${out}.stamp VERBATIM
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${out}
    ${steps}
    COMMAND ${CMAKE_COMMAND} -E touch ${out}.stamp
    DEPENDS warpgauge ${PROJECT_BINARY_DIR}/warpgauge-install-cupti ${inputs})
  add_custom_target(manuals-${component} ALL DEPENDS ${out}.stamp)

  set(part COMPONENT ${component})
  if(NOT component STREQUAL CMAKE_INSTALL_DEFAULT_COMPONENT_NAME)
    list(APPEND part EXCLUDE_FROM_ALL)
  endif()
  set(data ${CMAKE_INSTALL_DATADIR})
  install(DIRECTORY ${out}/man1 DESTINATION ${CMAKE_INSTALL_MANDIR} ${part})
  install(DIRECTORY ${out}/bash/ DESTINATION ${data}/bash-completion/completions ${part})
  install(DIRECTORY ${out}/fish/ DESTINATION ${data}/fish/vendor_completions.d ${part})
  # The prefix is known only when installing.
  install(CODE [[
    set(zsh_folder site-functions)
    if(CMAKE_INSTALL_PREFIX STREQUAL "/usr" AND EXISTS /etc/debian_version)
      set(zsh_folder vendor-completions)
    endif()]] ${part})
  if(WARPGAUGE_KIT)
    install(CODE "set(zsh_folder site-functions)" ${part})
  endif()
  install(DIRECTORY ${out}/zsh/ DESTINATION "${data}/zsh/\${zsh_folder}" ${part})
endfunction()
