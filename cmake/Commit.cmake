# Writes commit.inc: the commit of SOURCE as a C string, empty outside a git checkout.
execute_process(COMMAND git -C ${SOURCE} describe --always --dirty --exclude=* --abbrev=12
                OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
file(CONFIGURE OUTPUT commit.inc CONTENT "\"${commit}\"\n")
