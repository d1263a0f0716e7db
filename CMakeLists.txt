cmake_minimum_required(VERSION 3.22)
project(frit VERSION 0.1.0 LANGUAGES CXX)

option(FRIT_TESTS "Build the C++ tests and examples" OFF)
option(FRIT_PYTHON "Build the Python extension" OFF)
option(FRIT_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)

find_program(CCACHE ccache)
if(CCACHE)
  # Relative paths let two checkouts share their objects, and precompiled headers need the rest.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
endif()

# Contracting a*b+c would make the reference engine round differently from generated code.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wno-missing-field-initializers
                    $<$<BOOL:${FRIT_WERROR}>:-Werror>)

# Parsing these again for each file would take a third of the build.
set(standard_headers <algorithm> <array> <atomic> <cmath> <functional> <map> <memory> <mutex>
    <optional> <span> <string> <string_view> <unordered_map> <variant> <vector>)

find_package(Threads REQUIRED)
find_package(StaticLLVM REQUIRED)

file(GLOB_RECURSE frit_sources CONFIGURE_DEPENDS src/*.cpp)
add_library(frit STATIC ${frit_sources})
add_library(frit::frit ALIAS frit)
include(src/math/options.cmake)
target_compile_features(frit PUBLIC cxx_std_20)
target_precompile_headers(frit PRIVATE ${standard_headers})
target_include_directories(frit PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE src)
target_link_libraries(frit PRIVATE StaticLLVM Threads::Threads ${CMAKE_DL_LIBS})
# The disk cache tells builds apart by it.
target_link_options(frit INTERFACE LINKER:--build-id)
include(cmake/Install.cmake)

if(FRIT_TESTS)
  enable_testing()
  include(cmake/CudaWheels.cmake)
  if(cuda_headers AND real_nvrtc AND NOT CMAKE_CROSSCOMPILING)
    add_subdirectory(tests/stand_in)
  endif()
  add_subdirectory(tests/cpp)
  add_subdirectory(examples)
  if(Python_EXECUTABLE)
    include(cmake/Sanitizers.cmake)
    add_subdirectory(tests/manual)
  endif()
endif()

if(FRIT_PYTHON)
  add_subdirectory(python)
  # See python/src/interpreter_lock.cpp.
  target_link_options(_core PRIVATE LINKER:--wrap=__gxx_personality_v0)
endif()
