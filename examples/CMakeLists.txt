foreach(name grad_loop pendulum)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE frit::frit)
  add_test(NAME examples.${name} COMMAND ${name})
endforeach()

if(CMAKE_CROSSCOMPILING)
  return()
endif()

# embedding/ is a project of its own. These install frit, then build and run it as a user would.
set(installed ${CMAKE_CURRENT_BINARY_DIR}/installed)
add_test(NAME examples.install
         COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --component cpp --prefix ${installed})
add_test(NAME examples.embedding
         COMMAND ${CMAKE_CTEST_COMMAND}
                 --build-and-test ${CMAKE_CURRENT_SOURCE_DIR}/embedding embedding
                 --build-generator ${CMAKE_GENERATOR}
                 --build-options -DCMAKE_PREFIX_PATH=${installed}
                                 -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
                 --test-command springs)
set_tests_properties(examples.install PROPERTIES FIXTURES_SETUP installed)
set_tests_properties(examples.embedding PROPERTIES FIXTURES_REQUIRED installed)
