# For the layers that speak DCGM's binary interface, and so include <dcgm/dcgm.h>.
add_library(dcgm_headers INTERFACE)
target_include_directories(dcgm_headers INTERFACE ${PROJECT_SOURCE_DIR}/include)

# A layer may include those that it names, and theirs. scripts/check-layers reads these lines.
layer(base m Threads::Threads)
layer(sources/nvidia/abi base ${CMAKE_DL_LIBS})
layer(model sources/nvidia/abi)
layer(codec model PkgConfig::JANSSON)
layer(store model)
layer(yaml base PkgConfig::YAML)
layer(config model yaml PkgConfig::PCRE2)
layer(http yaml PkgConfig::EVENT PkgConfig::ZLIB PkgConfig::OPENSSL PkgConfig::CRYPT)

layer(sources/nvidia/xid codec PkgConfig::EVENT PkgConfig::ZLIB)
layer(sources/nvidia/sampler sources/nvidia/abi model)
layer(sources/nvidia/catalog sources/nvidia/sampler)
layer(sources/nvidia/loads sources/nvidia/abi)
layer(sources/nvidia/common sources/nvidia/abi model)
layer(sources/nvidia/nvml sources/nvidia/common)
layer(sources/nvidia/gpm sources/nvidia/nvml)
layer(sources/nvidia/pm sources/nvidia/common sources/nvidia/catalog)
layer(worker sources/nvidia/gpm sources/nvidia/pm)
layer(inject sources/nvidia/abi PkgConfig::JANSSON)

layer(engine/policy store sources/nvidia/sampler)
layer(engine/supervision engine/policy)
layer(engine engine/supervision sources/nvidia/xid config PkgConfig::EVENT)

layer(services/health engine)
layer(services/history engine PkgConfig::ZLIB)
layer(services/findings/judge model)
layer(services/findings services/findings/judge services/history services/workloads)
layer(services/incidents services/history services/health)
layer(services/archive codec PkgConfig::SQLITE PkgConfig::ZLIB)
layer(services/groups services/health services/archive)
layer(services/policy services/groups)
layer(services/jobs services/policy services/findings)
layer(services/workloads/kubernetes services/workloads config PkgConfig::JANSSON PkgConfig::NGHTTP2 PkgConfig::OPENSSL)
layer(services/workloads codec PkgConfig::EVENT)

layer(outputs/status services/health services/findings codec)
layer(outputs/prometheus outputs/status services/policy services/workloads http)
layer(outputs/publisher outputs/prometheus)
layer(outputs/plot base)
layer(outputs/page http outputs/plot)
layer(compat/wire/protocol dcgm_headers)
layer(rpc/client/async rpc/client PkgConfig::EVENT)
layer(rpc/client codec compat/wire/protocol)
layer(rpc/server rpc/client outputs/publisher services/jobs services/incidents inject)
layer(compat/wire/client compat/wire/protocol base)
layer(compat/wire compat/wire/protocol rpc/server)
layer(daemon compat/wire rpc/client/async outputs/page services/workloads/kubernetes worker)

layer(check/judge model sources/nvidia/loads)
layer(check check/judge rpc/client outputs/status)

layer(analysis base supc++)

layer(tools/common daemon)
layer(tools/capture base PkgConfig::SQLITE)
layer(tools/record tools/common tools/capture)
layer(tools/report tools/common tools/capture analysis)
layer(tracer tools/capture sources/nvidia/sampler)
layer(tools/profile tools/record tools/report tracer)
layer(tools/counters tools/record)
layer(tools/check tools/common check)
layer(tools/config tools/common)
layer(tools/doctor tools/common)
layer(tools/top tools/doctor PkgConfig::NCURSES)
layer(tools/fields tools/common)
layer(tools/health tools/common)
layer(tools/inject tools/common)
layer(tools/pause tools/common)
layer(tools/probe tools/common)
layer(tools/recorded tools/report)
layer(tools/selftest tools/common sources/nvidia/loads)
layer(compat/dcgmi compat/wire/client tools/check)
layer(compat/hostengine daemon)
layer(compat/libdcgm compat/wire/client rpc/client http ${CMAKE_DL_LIBS})

set(source_dir ${CMAKE_CURRENT_SOURCE_DIR})
embed(wg_config default_counters_csv ${PROJECT_SOURCE_DIR}/etc/default-counters.csv)
embed(wg_config counters_4_9_0_csv ${PROJECT_SOURCE_DIR}/etc/default-counters-4.9.0.csv)
embed(wg_config dcp_metrics_csv ${PROJECT_SOURCE_DIR}/etc/dcp-metrics-included.csv)
embed(wg_config compatibility_metrics_csv ${PROJECT_SOURCE_DIR}/etc/1.x-compatibility-metrics.csv)
embed_ptx(wg_sources_nvidia_loads sweep ${source_dir}/sources/nvidia/loads/kernels/sweep.ptx)
foreach(module fp64 fp32 integer tensor_fp16 tensor_bf16 tensor_tf32 tensor_int8 tensor_fp8
    tensor_fp64 turing_fp16 turing_int8 volta_fp16)
  embed_ptx(wg_sources_nvidia_loads ${module} ${source_dir}/sources/nvidia/loads/kernels/pipe.ptx)
endforeach()
embed(wg_tools_recorded incident_page_html ${source_dir}/tools/recorded/page/page.html)
embed(wg_tools_recorded incident_page_js ${source_dir}/tools/recorded/page/page.js)
embed(wg_tools_selftest selftest_basic_ptx ${source_dir}/tools/selftest/basic.ptx)
embed(wg_tools_selftest selftest_tensor_ptx ${source_dir}/tools/selftest/tensor.ptx)
embed(wg_outputs_plot plot_script ${uplot}/licence.js ${uplot}/dist/uPlot.iife.min.js
  ${source_dir}/outputs/plot/plot.js)
embed(wg_outputs_plot plot_style ${uplot}/dist/uPlot.min.css ${source_dir}/outputs/plot/plot.css)
foreach(file index.html style.css main.js detail.js dom.js glance.js history.js incidents.js
    measures.js notes.js plots.js standing.js view.js)
  string(MAKE_C_IDENTIFIER web_${file} symbol)
  embed(wg_outputs_page ${symbol} ${source_dir}/outputs/page/assets/${file})
endforeach()
set(report_page ${source_dir}/tools/report/page/assets)
embed(wg_tools_report report_markup ${report_page}/page.html)
embed(wg_tools_report report_style ${report_page}/style.css)
embed(wg_tools_report report_script ${report_page}/dom.js ${report_page}/data.js
  ${report_page}/tables.js ${report_page}/lanes.js ${report_page}/timeline.js
  ${report_page}/roofline.js ${report_page}/page.js)

add_subdirectory(lib)
add_subdirectory(compat/libdcgm)

# It is loaded into other people's programs, so it needs only the C library and is never unloaded.
add_library(warpgauge-trace MODULE tracer/tracer.c)
target_link_libraries(warpgauge-trace PRIVATE wg_tracer strict_warnings)
target_link_options(warpgauge-trace PRIVATE LINKER:-z,nodelete)
set_target_properties(warpgauge-trace PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(warpgauge main.c)
target_link_libraries(warpgauge PRIVATE strict_warnings wg_compat_dcgmi wg_compat_hostengine
  wg_tools_counters wg_tools_fields wg_tools_health wg_tools_inject wg_tools_pause wg_tools_probe
  wg_tools_check wg_tools_config wg_tools_report wg_tools_selftest wg_tools_top
  wg_tools_profile wg_tools_recorded)
set_target_properties(warpgauge PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_custom_command(TARGET warpgauge POST_BUILD WORKING_DIRECTORY ${PROJECT_BINARY_DIR}
  COMMAND ${CMAKE_COMMAND} -E create_symlink warpgauge dcgmi
  COMMAND ${CMAKE_COMMAND} -E create_symlink warpgauge nv-hostengine
  COMMAND ${CMAKE_COMMAND} -E create_symlink warpgauge dcgm-exporter)
