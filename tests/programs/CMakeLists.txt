add_executable(run_load run_load.c)
target_link_libraries(run_load PRIVATE wg_sources_nvidia_loads)
set_target_properties(run_load PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)

add_executable(linked_cupti linked_cupti.c)
target_link_directories(linked_cupti PRIVATE ${PROJECT_BINARY_DIR}/sim/lib)
target_link_libraries(linked_cupti PRIVATE -l:libcuda.so.1 -l:libcupti.so.13)
add_dependencies(linked_cupti sim_lib_cuda sim_lib_cupti)
set_target_properties(linked_cupti PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)

# NVIDIA's NVTX header comes with the CUDA toolkit.
file(GLOB toolkits /usr/local/cuda*/include)
find_path(NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h PATHS ${toolkits})
if(NVTX_INCLUDE_DIR AND NOT CMAKE_CROSSCOMPILING)
  add_executable(nvtx_ranges nvtx_ranges.c)
  target_include_directories(nvtx_ranges SYSTEM PRIVATE ${NVTX_INCLUDE_DIR})
  target_link_libraries(nvtx_ranges PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
  set_target_properties(nvtx_ranges PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
endif()

add_executable(recycle_images recycle_images.c)
target_link_libraries(recycle_images PRIVATE wg_sources_nvidia_sampler)
set_target_properties(recycle_images PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
