find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
             OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# The build leaves an importable package here: the extension, and links to the Python sources.
set(package ${CMAKE_CURRENT_BINARY_DIR}/frit)
file(GLOB_RECURSE package_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/frit frit/*.py
     frit/*.pyi frit/*.typed frit/*.html frit/*.css)
file(GLOB_RECURSE old_links ${package}/*)
foreach(link IN LISTS old_links)
  if(IS_SYMLINK ${link} AND NOT EXISTS ${link})
    file(REMOVE ${link})
  endif()
endforeach()
foreach(file IN LISTS package_files)
  cmake_path(GET file PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/frit/${file} ${package}/${file} SYMBOLIC)
endforeach()

# The examples are the package's `frit.examples`, since the benchmarks time them.
file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.py)
file(MAKE_DIRECTORY ${package}/examples)
foreach(example IN LISTS examples)
  cmake_path(GET example FILENAME name)
  file(CREATE_LINK ${example} ${package}/examples/${name} SYMBOLIC)
endforeach()
install(FILES ${examples} DESTINATION frit/examples COMPONENT python)

file(GLOB_RECURSE binding_sources CONFIGURE_DEPENDS src/*.cpp)
# From Python 3.12 on, one build serves every version.
option(FRIT_STABLE_ABI "Keep to Python's stable ABI" ON)
if(FRIT_STABLE_ABI)
  set(abi STABLE_ABI)
endif()
nanobind_add_module(_core ${abi} NB_DOMAIN frit NB_SUPPRESS_WARNINGS NOSTRIP ${binding_sources})
target_compile_options(_core PRIVATE -fno-plt)
target_include_directories(_core PRIVATE src ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(_core PRIVATE FRIT_VERSION="${PROJECT_VERSION}"
                           FRIT_LLVM_VERSION="${StaticLLVM_VERSION}")
target_link_libraries(_core PRIVATE frit::frit)
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
target_precompile_headers(_core PRIVATE <nanobind/nanobind.h> ${standard_headers})
file(GLOB immediate_sources CONFIGURE_DEPENDS src/immediate/*.cpp)
# nanobind optimises for size, but every operation or call of a jitted function goes through these.
set_source_files_properties(src/tracing/bind_jit.cpp src/tracing/jit_call.cpp src/tracing/jit_run.cpp
                            src/tracing/jit_outputs.cpp src/tracing/guards.cpp
                            src/tracing/tree.cpp src/handle.cpp src/recipe.cpp src/subscript.cpp
                            src/handle_layout.cpp src/recipe_layout.cpp
                            src/order.cpp src/root_memory.cpp src/error_state.cpp src/function.cpp
                            src/operators.cpp src/convert.cpp src/ufunc.cpp ${immediate_sources}
                            PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})

add_custom_target(frit_python ALL DEPENDS _core)
install(TARGETS _core LIBRARY DESTINATION frit COMPONENT python)

add_custom_command(
  OUTPUT ${package}/_core/__init__.pyi
  COMMAND ${Python_EXECUTABLE} -B -m nanobind.stubgen --quiet --recursive --include-private
          --import ${CMAKE_CURRENT_BINARY_DIR} --module frit._core --output-dir ${package}
          --pattern-file ${CMAKE_CURRENT_SOURCE_DIR}/stub_patterns.txt
  DEPENDS _core stub_patterns.txt
  COMMENT "Generating the extension's type stubs")
add_custom_target(frit_stubs ALL DEPENDS ${package}/_core/__init__.pyi)
install(DIRECTORY ${package}/_core DESTINATION frit COMPONENT python)
