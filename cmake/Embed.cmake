# sluice_embed(TARGET NAME FILE...) compiles text files into TARGET. `#include "NAME.inc"` then
# gives the initialisers {"file's name", "file's text"}, one for each file.
function(sluice_embed target name)
  set(entries)
  foreach(path IN LISTS ARGN)
    cmake_path(GET path FILENAME file)
    file(READ ${path} text)
    string(APPEND entries "{\"${file}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(directory ${CMAKE_CURRENT_BINARY_DIR}/embedded)
  file(CONFIGURE OUTPUT ${directory}/${name}.inc CONTENT "@entries@" @ONLY)
  target_include_directories(${target} PRIVATE ${directory})
endfunction()
