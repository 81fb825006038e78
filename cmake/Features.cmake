# The table that ends the configure step: what is on, and why the rest is off.

function(shakedown_feature name enabled detail)
  set(state "off")
  if(enabled)
    set(state "on ")
  endif()
  string(SUBSTRING "${name}            " 0 12 name)
  string(REPLACE ";" " " detail "${detail}")
  set_property(GLOBAL APPEND_STRING PROPERTY SHAKEDOWN_FEATURES "\n   ${name}${state}  ${detail}")
endfunction()

# A back end that is left out: an error if its option is ON, else a row of the table.
function(shakedown_backend_off name option reason)
  if(${option} AND NOT ${option} STREQUAL AUTO)
    message(FATAL_ERROR "${option} is ON, but ${reason}")
  endif()
  shakedown_feature(${name} OFF "${reason}")
endfunction()

function(shakedown_print_features)
  get_property(rows GLOBAL PROPERTY SHAKEDOWN_FEATURES)
  message(STATUS "shakedown ${PROJECT_VERSION}:${rows}")
endfunction()
