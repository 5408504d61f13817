# Type checkers cannot follow the __path__ of pycuda.py, so the wheel carries a stub package
# (PEP 561) that points each public module at its annotated source.
set(face ${PROJECT_SOURCE_DIR}/python/cupola/_pycuda)
set(stubs ${CMAKE_CURRENT_BINARY_DIR}/pycuda-stubs)

file(WRITE ${stubs}/__init__.pyi
     "VERSION: tuple[int, ...]\nVERSION_STATUS: str\nVERSION_TEXT: str\n")
file(GLOB_RECURSE modules RELATIVE ${face} ${face}/*.py)
list(FILTER modules INCLUDE REGEX "(^|/)([a-z][a-z_]*|_driver|__init__)\\.py$")
list(FILTER modules EXCLUDE REGEX "^_[a-z_]+/")
list(REMOVE_ITEM modules __init__.py)
foreach(file ${modules})
  string(REGEX REPLACE "(/__init__)?\\.py$" "" name ${file})
  string(REPLACE "/" "." name ${name})
  file(WRITE ${stubs}/${file}i "from cupola._pycuda.${name} import *\n")
endforeach()
install(DIRECTORY ${stubs} DESTINATION .)
