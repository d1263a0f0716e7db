find_package(GTest REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
if(CMAKE_CROSSCOMPILING)
  # These need the drivers of the machine that runs them.
  list(FILTER test_sources EXCLUDE REGEX "/tests/cpp/(cuda|gpu|opencl|runtime/devices)[/_]")
  set_property(SOURCE random_programs/compare.cpp PROPERTY COMPILE_DEFINITIONS FRIT_EMULATED)
endif()
add_executable(frit_tests ${test_sources})
target_include_directories(frit_tests PRIVATE . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(frit_tests PRIVATE frit GTest::gtest_main)
target_precompile_headers(frit_tests PRIVATE <gtest/gtest.h> ${standard_headers})
# Unoptimised tests build three times faster, and their time is spent in the library.
target_compile_options(frit_tests PRIVATE -O0)

set_source_files_properties(cuda_wheels.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                            COMPILE_DEFINITIONS FRIT_CUDA_WHEELS="${cuda_wheels}")

set_source_files_properties(backends/digests_test.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
  COMPILE_DEFINITIONS FRIT_DIGESTS="${CMAKE_CURRENT_SOURCE_DIR}/backends/digests.txt")

if(TARGET cuda_stand_in)
  add_dependencies(frit_tests cuda_stand_in)
endif()
set_source_files_properties(cuda/stand_in.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                            COMPILE_DEFINITIONS FRIT_STAND_IN="${PROJECT_BINARY_DIR}/tests/stand_in")

include(GoogleTest)
gtest_discover_tests(frit_tests DISCOVERY_MODE PRE_TEST)
