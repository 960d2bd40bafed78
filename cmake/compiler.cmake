if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE WARPGAUGE_VERSION="${PROJECT_VERSION}")
add_compile_options(-fstack-protector-strong -ffunction-sections -fdata-sections)
add_link_options(LINKER:--as-needed,--gc-sections,-z,relro,-z,now)

if(WARPGAUGE_SANITIZE OR WARPGAUGE_FUZZ)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
if(WARPGAUGE_SANITIZE)
  # Compiles in half the time, and reports still have their files and lines.
  set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O1 -g1")
  cmake_language(DEFER CALL target_sources warpgauge PRIVATE tests/sanitizers/hooks.c)
  cmake_language(DEFER CALL target_link_options warpgauge PRIVATE
    LINKER:--wrap=_exit,--wrap=kill,--wrap=sigaction)
endif()
if(WARPGAUGE_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# Linked privately by every target of the product and the simulator, not by tests.
add_library(strict_warnings INTERFACE)
target_compile_options(strict_warnings INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes
  -Wmissing-prototypes -Wvla -Wundef
  # Text is cut to its field on purpose wherever snprintf fills a fixed one.
  $<$<C_COMPILER_ID:GNU>:-Wno-format-truncation>
  $<$<BOOL:${WARPGAUGE_WERROR}>:-Werror>)
