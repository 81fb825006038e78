find_package(Boost REQUIRED COMPONENTS context)

add_library(sanitizers INTERFACE)
set(flags -fsanitize=address,undefined -fno-sanitize-recover=all)
target_compile_options(sanitizers INTERFACE ${flags} -O1 -g1 -fno-omit-frame-pointer)
target_link_options(sanitizers INTERFACE ${flags})

function(emulator backend warp_size)
  add_library(emulator-${backend} SHARED devices.cpp fiber.cpp memory.cpp scheduler.cpp streams.cpp)
  target_compile_definitions(emulator-${backend} PUBLIC SHAKEDOWN_EMULATED_WARP_SIZE=${warp_size})
  target_link_libraries(emulator-${backend} PUBLIC tests::headers ${ARGN} PRIVATE Boost::context)
endfunction()
emulator(emu 32)
emulator(emu64 64 sanitizers)
