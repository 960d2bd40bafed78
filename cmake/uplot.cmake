# uPlot draws the plots of the web page and of the reports. No distribution packages it, so npm
# fetches it, from whichever registry it is set up to use. It is unpacked in ${uplot}.
cmake_policy(VERSION 3.20)
set(uplot_version 1.6.32)
set(uplot_sha256 4b8a8191e425658e3ea8c8c1314b0fc679c861ee3a1af2b20c7b16ba50b5133d)
set(WARPGAUGE_UPLOT "" CACHE FILEPATH "uplot-${uplot_version}.tgz, for a build without npm or a network")

function(unpack_uplot folder)
  set(name uplot-${uplot_version}.tgz)
  set(archive ${WARPGAUGE_UPLOT})
  string(CONCAT remedy "Or run `npm pack uplot@${uplot_version}` on another machine, and give cmake "
    "-DWARPGAUGE_UPLOT=/path/to/${name}.")
  file(MAKE_DIRECTORY ${folder})
  if(NOT archive)
    set(archive ${folder}/${name})
    if(NOT EXISTS ${archive})
      find_program(NPM npm NO_CMAKE_FIND_ROOT_PATH)
      if(NOT NPM)
        message(FATAL_ERROR "The plotting library uPlot is missing. Install npm, which fetches it. ${remedy}")
      endif()
      execute_process(COMMAND ${NPM} pack --prefer-offline --ignore-scripts --loglevel=error
        uplot@${uplot_version} WORKING_DIRECTORY ${folder} OUTPUT_QUIET ERROR_VARIABLE why)
      if(NOT EXISTS ${archive})
        message(FATAL_ERROR "npm could not fetch the plotting library uPlot:\n${why}\nTry again. ${remedy}")
      endif()
    endif()
  elseif(NOT EXISTS ${archive})
    message(FATAL_ERROR "WARPGAUGE_UPLOT names ${archive}, which does not exist.")
  endif()
  file(SHA256 ${archive} sha256)
  if(NOT sha256 STREQUAL uplot_sha256)
    file(REMOVE ${folder}/${name})
    message(FATAL_ERROR "${archive} is not uPlot ${uplot_version}: its SHA-256 is ${sha256}, "
      "and should be ${uplot_sha256}.")
  endif()
  file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${folder} PATTERNS */LICENSE */uPlot*.min.*)
  # Every report carries a copy of the library, so it carries the licence too.
  file(READ ${folder}/package/LICENSE licence)
  file(CONFIGURE OUTPUT ${folder}/package/licence.js CONTENT "/* uPlot\n\n@licence@ */\n" @ONLY)
endfunction()

unpack_uplot(${CMAKE_BINARY_DIR}/uplot)
set(uplot ${CMAKE_BINARY_DIR}/uplot/package)
