set(out ${PROJECT_BINARY_DIR}/sim)

# sim_part(NAME DEPENDENCY...): the folder sim/NAME, compiled once, as sim_NAME.
function(sim_part name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c)
  add_library(sim_${name} OBJECT ${sources})
  target_include_directories(sim_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(sim_${name} PUBLIC wg_base ${ARGN} PRIVATE strict_warnings)
endfunction()

# stand_in(PART FOLDER FILE [LINK_OPTION...]): a part as the shared library FOLDER/FILE.
function(stand_in part folder file)
  set(target sim_${folder}_${part})
  add_library(${target} MODULE)
  target_link_libraries(${target} PRIVATE sim_${part} sim_world)
  target_link_options(${target} PRIVATE LINKER:-Bsymbolic,-z,defs,-soname,${file} ${ARGN})
  set_target_properties(${target} PROPERTIES
    PREFIX "" SUFFIX "" OUTPUT_NAME ${file} LIBRARY_OUTPUT_DIRECTORY ${out}/${folder})
  add_dependencies(warpgauge-sim ${target})
endfunction()

sim_part(world)
sim_part(nvml)
sim_part(cuda ${CMAKE_DL_LIBS} wg_inject wg_sources_nvidia_loads)
sim_part(cupti ${CMAKE_DL_LIBS})
sim_part(tool wg_inject wg_sources_nvidia_loads PkgConfig::JANSSON)

add_executable(warpgauge-sim)
target_link_libraries(warpgauge-sim PRIVATE sim_tool sim_world)
set_target_properties(warpgauge-sim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${out})

sim_part(train wg_sources_nvidia_abi)
add_executable(train)
target_link_libraries(train PRIVATE sim_train)
set_target_properties(train PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${out})

set(symbols_470 ${CMAKE_CURRENT_SOURCE_DIR}/nvml/driver-470.map)
stand_in(nvml lib libnvidia-ml.so.1)
stand_in(cuda lib libcuda.so.1)
stand_in(cupti lib libcupti.so.13)
stand_in(nvml lib-470 libnvidia-ml.so.1 LINKER:--version-script=${symbols_470})
stand_in(cuda lib-470 libcuda.so.1)
set_target_properties(sim_lib-470_nvml PROPERTIES LINK_DEPENDS ${symbols_470})

file(GLOB_RECURSE scenarios CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} scenarios/*.json)
foreach(scenario ${scenarios})
  configure_file(${scenario} ${out}/${scenario} COPYONLY)
endforeach()
