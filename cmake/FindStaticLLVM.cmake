# Defines the target StaticLLVM: LLVM's C headers, and its static libraries for the host.
# Set LLVM_CONFIG to choose among several installations.
find_program(LLVM_CONFIG NAMES llvm-config llvm-config-22 llvm-config-21 llvm-config-20
             llvm-config-19 llvm-config-18 llvm-config-17 llvm-config-16 llvm-config-15
             llvm-config-14)
if(NOT LLVM_CONFIG)
  message(FATAL_ERROR "frit needs LLVM 14 or later. On Debian or Ubuntu: apt install llvm-dev")
endif()

function(ask_llvm_config result)
  execute_process(COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} ${LLVM_CONFIG} ${ARGN}
                  OUTPUT_VARIABLE answer
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(answer UNIX_COMMAND "${answer}")
  set(${result} ${answer} PARENT_SCOPE)
endfunction()

ask_llvm_config(StaticLLVM_VERSION --version)
if(StaticLLVM_VERSION VERSION_LESS 14)
  message(FATAL_ERROR "frit needs LLVM 14 or later; ${LLVM_CONFIG} is ${StaticLLVM_VERSION}")
endif()
ask_llvm_config(llvm_include_dir --includedir)
ask_llvm_config(llvm_libraries --link-static --libfiles native irreader passes)
ask_llvm_config(llvm_system_libraries --link-static --system-libs)
# llvm-config names these for parts of LLVM that frit does not link.
list(FILTER llvm_system_libraries EXCLUDE REGEX "z3|xml2|curl|edit|ffi")
# An LLVM outside the system's folders has these beside it.
ask_llvm_config(llvm_library_dir --libdir)
foreach(name z zstd)
  if(EXISTS ${llvm_library_dir}/lib${name}.a)
    list(TRANSFORM llvm_system_libraries REPLACE "^-l${name}$" ${llvm_library_dir}/lib${name}.a)
  endif()
endforeach()

# Not imported, so that it is installed with frit, whose users link the same files.
add_library(StaticLLVM INTERFACE)
target_include_directories(StaticLLVM SYSTEM INTERFACE $<BUILD_INTERFACE:${llvm_include_dir}>)
target_link_libraries(StaticLLVM INTERFACE ${llvm_libraries} ${llvm_system_libraries})
# Hidden symbols let frit share a process with other copies of LLVM.
list(TRANSFORM llvm_libraries REPLACE ".*/" "LINKER:--exclude-libs=" OUTPUT_VARIABLE hide_llvm)
target_link_options(StaticLLVM INTERFACE ${hide_llvm} LINKER:--gc-sections)
set(StaticLLVM_FOUND TRUE)
