# Writes every file under ROOT into the C source OUTPUT, as the table of src/base/embedded.h.
file(GLOB_RECURSE names RELATIVE ${ROOT} ${ROOT}/*)
list(SORT names)
set(texts "")
set(rows "")
set(count 0)
foreach(name IN LISTS names)
  file(READ ${ROOT}/${name} hex HEX)
  file(SIZE ${ROOT}/${name} size)
  file(SHA256 ${ROOT}/${name} digest)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(APPEND texts "static const char text${count}[] = \"${escaped}\";\n")
  string(APPEND rows "    {\"${name}\", text${count}, ${size}, \"${digest}\"},\n")
  math(EXPR count "${count} + 1")
endforeach()
file(WRITE ${OUTPUT}
     "#include \"base/embedded.h\"\n${texts}"
     "const cpl_embedded_file cpl_embedded_files[] = {\n${rows}    {0},\n};\n")
