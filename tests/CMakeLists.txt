# FOLDER/x_test.cpp needs no device. FOLDER/x_device_test.cpp runs on every back end, and is what the
# bundle carries. FOLDER/test_x.py drives the program as a user does.
find_package(GTest REQUIRED)
add_subdirectory(emulator)

add_library(test_settings INTERFACE)
target_link_libraries(test_settings INTERFACE shakedown_core tests::headers GTest::gmock)
target_compile_options(test_settings INTERFACE -O0 -fPIC) # as the precompiled header is built

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support OBJECT ${sources})
target_link_libraries(test_support PUBLIC test_settings PkgConfig::highway)
target_precompile_headers(test_support PRIVATE <gmock/gmock.h> <fmt/format.h> <random>)

file(GLOB device_sources CONFIGURE_DEPENDS */*_device_test.cpp)
add_library(device_tests OBJECT ${device_sources})
target_link_libraries(device_tests PUBLIC test_settings PkgConfig::highway)
target_precompile_headers(device_tests REUSE_FROM test_support)

set(harness test_support shakedown_entry level0 level1 level2)
add_executable(shakedown-device-tests)
target_link_libraries(shakedown-device-tests PRIVATE device_tests ${harness})
# The same objects, in a program that can load the sanitized modules.
add_executable(shakedown-sanitized-tests)
target_link_libraries(shakedown-sanitized-tests PRIVATE device_tests ${harness} sanitizers)

file(GLOB sources CONFIGURE_DEPENDS */*_test.cpp)
list(REMOVE_ITEM sources ${device_sources})
add_executable(shakedown-unit-tests ${sources})
target_link_libraries(shakedown-unit-tests PRIVATE ${harness})
target_precompile_headers(shakedown-unit-tests REUSE_FROM test_support)

add_test(NAME unit COMMAND shakedown-unit-tests)
add_test(NAME device-cpu COMMAND shakedown-device-tests --gtest_filter=*/cpu*)
add_test(NAME device-emu32 COMMAND shakedown-device-tests --gtest_filter=*/emu)
add_test(NAME device-emu64-sanitized COMMAND shakedown-sanitized-tests --gtest_filter=*/emu:*/cpu)
set_property(TEST device-emu32 device-emu64-sanitized PROPERTY ENVIRONMENT SHAKEDOWN_REQUIRE=emu)
set_property(TEST device-emu64-sanitized APPEND PROPERTY ENVIRONMENT
             SHAKEDOWN_MODULE_PATH=${PROJECT_BINARY_DIR}/lib/shakedown-sanitized)
foreach(backend cuda hip)
  add_test(NAME device-${backend} COMMAND shakedown-device-tests --gtest_filter=*/${backend})
  set_property(TEST device-${backend} PROPERTY SKIP_REGULAR_EXPRESSION "no ${backend} device: ")
endforeach()

cmake_path(SET SHAKEDOWN_TEST_DATA NORMALIZE ${PROJECT_SOURCE_DIR}/../shared/data)
get_property(tests DIRECTORY PROPERTY TESTS)
set_property(TEST ${tests} APPEND PROPERTY ENVIRONMENT SHAKEDOWN_TEST_DATA=${SHAKEDOWN_TEST_DATA})
set_property(TEST ${tests} PROPERTY TIMEOUT 1200)
