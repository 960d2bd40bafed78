# Builds for WARPGAUGE_ARCH with nothing but gcc and the kit in WARPGAUGE_KIT. See scripts/package.
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES WARPGAUGE_KIT WARPGAUGE_ARCH)
if(WARPGAUGE_ARCH STREQUAL CMAKE_HOST_SYSTEM_PROCESSOR)
  set(CMAKE_C_COMPILER gcc)
else()
  set(CMAKE_SYSTEM_NAME Linux)
  set(CMAKE_SYSTEM_PROCESSOR ${WARPGAUGE_ARCH})
  set(CMAKE_C_COMPILER ${WARPGAUGE_ARCH}-linux-gnu-gcc)
endif()

# Debian's gcc looks in its own glibc's folders first, even with --sysroot.
set(sysroot ${WARPGAUGE_KIT}/conda/${WARPGAUGE_ARCH}-conda-linux-gnu/sysroot)
set(CMAKE_C_FLAGS_INIT "--sysroot=${sysroot} -B${sysroot}/usr/lib64 -nostdinc -iwithprefix include \
-idirafter ${sysroot}/usr/include -Werror=implicit-function-declaration")
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT
    "-Wl,-z,defs,--enable-new-dtags,-rpath-link,${sysroot}/lib64:${WARPGAUGE_KIT}/bundled")
endforeach()

set(ENV{PKG_CONFIG_LIBDIR} ${WARPGAUGE_KIT}/link)
set(ENV{PKG_CONFIG_PATH} "")
