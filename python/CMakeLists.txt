find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)

file(GLOB_RECURSE extension_sources CONFIGURE_DEPENDS ext/*.c)
python_add_library(_core MODULE WITH_SOABI ${extension_sources})
target_include_directories(_core PRIVATE ext)
# Without it, every macro of Python.h asserts on its arguments.
target_compile_definitions(_core PRIVATE $<$<CONFIG:Release>:NDEBUG>)
target_link_libraries(_core PRIVATE cupola_core Python::NumPy)
target_link_options(_core PRIVATE -Wl,-Bsymbolic -Wl,--gc-sections)

if(SKBUILD)
  install(TARGETS _core DESTINATION cupola)
  install(FILES pycuda.py DESTINATION .)
  include(${PROJECT_SOURCE_DIR}/cmake/pycuda_stubs.cmake)
else()
  # Beside the Python sources, so that PYTHONPATH=python runs the checkout.
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/cupola)
endif()
