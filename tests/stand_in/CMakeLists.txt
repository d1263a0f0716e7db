# One library plays NVIDIA's driver, NVRTC, cuBLAS, cuSOLVER and cuFFT, through a link under each name.
add_library(cuda_stand_in MODULE cublas.cpp cufft.cpp cusolver.cpp devices.cpp host_module.cpp
            launch.cpp library_call.cpp machine.cpp memory.cpp nvrtc.cpp paths.cpp pinned.cpp
            sectors.cpp streams.cpp threads.cpp)
target_include_directories(cuda_stand_in SYSTEM PRIVATE ${cuda_headers})
target_link_libraries(cuda_stand_in PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_precompile_headers(cuda_stand_in PRIVATE ${standard_headers})
# The checked longjmp refuses to change stacks.
target_compile_options(cuda_stand_in PRIVATE -O0 -U_FORTIFY_SOURCE)
set_target_properties(cuda_stand_in PROPERTIES CXX_VISIBILITY_PRESET default)
set_source_files_properties(sectors.cpp threads.cpp PROPERTIES COMPILE_OPTIONS -O2
                            SKIP_PRECOMPILE_HEADERS ON)
set(paths HOST_COMPILER="${CMAKE_CXX_COMPILER}" REAL_NVRTC="${real_nvrtc}"
    PRELUDE="${CMAKE_CURRENT_SOURCE_DIR}/cuda_on_host.h")
set_source_files_properties(paths.cpp PROPERTIES COMPILE_DEFINITIONS "${paths}"
                            SKIP_PRECOMPILE_HEADERS ON)

foreach(name libcuda.so.1 libnvrtc.so.13 libcublas.so.13 libcusolver.so.12 libcufft.so.12)
  file(CREATE_LINK libcuda_stand_in.so ${CMAKE_CURRENT_BINARY_DIR}/${name} SYMBOLIC)
endforeach()
