file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(results STATIC ${sources})
target_link_libraries(results
  PUBLIC shakedown_core results::headers nlohmann_json::nlohmann_json
  PRIVATE HDF5::HDF5 ZLIB::ZLIB tomlplusplus::tomlplusplus)
