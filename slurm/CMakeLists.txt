file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(slurm STATIC ${sources})
target_link_libraries(slurm PUBLIC runner slurm::headers)
