# Writes each of FILES to OUTPUT as a C++ initialiser: {"path below ROOT", "text"},
set(table "")
foreach(file ${FILES})
  file(READ ${file} text)
  file(RELATIVE_PATH path ${ROOT} ${file})
  string(APPEND table "{\"${path}\", R\"kgen_file(${text})kgen_file\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${table}")
