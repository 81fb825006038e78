file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(runner STATIC ${sources})
target_link_libraries(runner PUBLIC results runner::headers PRIVATE Threads::Threads)
