find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)

file(GLOB_RECURSE extension_sources CONFIGURE_DEPENDS ext/*.c)
python_add_library(_core MODULE WITH_SOABI ${extension_sources})
target_include_directories(_core PRIVATE ext)
# Without it, every macro of Python.h asserts on its arguments.
target_compile_definitions(_core PRIVATE $<$<CONFIG:Release>:NDEBUG>)
target_link_libraries(_core PRIVATE cupola_core Python::NumPy)
target_link_options(_core PRIVATE -Wl,-Bsymbolic -Wl,--gc-sections)

# Written while configuring, so that a type checker can run without a build.
function(write_elementwise_stubs package)
  set(script ${PROJECT_SOURCE_DIR}/cmake/elementwise_stubs.py)
  set(table ${PROJECT_SOURCE_DIR}/include/cupola/op_table.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script} ${table})
  execute_process(COMMAND ${Python_EXECUTABLE} ${script} ${table} ${package}
                  COMMAND_ERROR_IS_FATAL ANY)
endfunction()

if(SKBUILD)
  write_elementwise_stubs(${CMAKE_CURRENT_BINARY_DIR}/stubs/cupola)
  install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/stubs/cupola DESTINATION .)
  install(TARGETS _core DESTINATION cupola)
  install(FILES pycuda.py DESTINATION .)
  include(${PROJECT_SOURCE_DIR}/cmake/pycuda_stubs.cmake)
else()
  # Beside the Python sources, so that PYTHONPATH=python runs the checkout.
  write_elementwise_stubs(${CMAKE_CURRENT_SOURCE_DIR}/cupola)
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/cupola)
endif()
