# Makes "FOLDER/x.hpp" visible only to targets that link FOLDER::headers, so that an include against
# the order of the folders does not compile. The source root is on no include path.
function(shakedown_layer folder)
  set(root ${PROJECT_BINARY_DIR}/layers/${folder})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${root}/${folder} SYMBOLIC)
  add_library(${folder}_headers INTERFACE)
  add_library(${folder}::headers ALIAS ${folder}_headers)
  target_include_directories(${folder}_headers INTERFACE ${root})
  foreach(lower ${ARGN})
    target_link_libraries(${folder}_headers INTERFACE ${lower}::headers)
  endforeach()
endfunction()

shakedown_layer(core)
shakedown_layer(level0 core)
shakedown_layer(level1 level0)
shakedown_layer(level2 level1)
shakedown_layer(results core) # results and runner know no particular benchmark
shakedown_layer(runner results)
shakedown_layer(parallel runner level2)
shakedown_layer(slurm runner)
shakedown_layer(cli parallel slurm)
shakedown_layer(tests cli)
