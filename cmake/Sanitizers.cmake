# frit_tests_address and frit_tests_thread: the C++ tests with an instrumented library. Only
# `make sanitize` builds them.
#
# The tests' own objects are reused, to save time. The instrumented objects are linked first, so
# that theirs is the copy of each inline function that is kept.
function(add_sanitized_tests name sanitizers sources)
  set(options -fsanitize=${sanitizers} -fno-sanitize-recover=all)
  set(folder ${PROJECT_BINARY_DIR}/sanitized/${name})
  list(JOIN options " " option_text)
  list(JOIN CMAKE_CXX_COMPILER_LAUNCHER " " launcher)
  # The script uses every core, and the console keeps two of them from running at once.
  add_custom_command(
    OUTPUT ${folder}/objects.txt
    COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/scripts/compile_in_groups.py
            "--launcher=${launcher}" "--options=${option_text} -O0 -g1"
            ${PROJECT_BINARY_DIR} ${folder} ${sources}
    DEPENDS frit ${PROJECT_SOURCE_DIR}/scripts/compile_in_groups.py
            ${PROJECT_SOURCE_DIR}/scripts/source_groups.py
    COMMENT "Compiling the library for the ${name} sanitizer"
    USES_TERMINAL VERBATIM)

  add_executable(frit_tests_${name} EXCLUDE_FROM_ALL ${folder}/objects.txt
                 $<TARGET_OBJECTS:frit_tests>)
  add_dependencies(frit_tests_${name} frit_tests)
  set_target_properties(frit_tests_${name} PROPERTIES LINK_DEPENDS ${folder}/objects.txt)
  target_link_options(frit_tests_${name} PRIVATE ${options} @${folder}/objects.txt)
  target_link_libraries(frit_tests_${name} PRIVATE frit GTest::gtest_main)
endfunction()

find_package(GTest REQUIRED)
add_sanitized_tests(address address,undefined,float-cast-overflow "${frit_sources}")

# These folders hold functions of their arguments alone, and are the slowest to build.
set(sources_with_state ${frit_sources})
list(FILTER sources_with_state EXCLUDE REGEX "/src/(passes|loops|lower|schedule|math|backends/gpu/kernels)/")
add_sanitized_tests(thread thread "${sources_with_state}")
