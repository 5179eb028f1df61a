# cmake -DFROM=file -DTO=file -DVERSION=text [-DPROGRAM=command] -P Fill.cmake

cmake_minimum_required(VERSION 3.25)

if(PROGRAM)
  execute_process(COMMAND ${PROGRAM} __manual
    OUTPUT_VARIABLE GRAMMAR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endif()
file(READ ${FROM} page)
string(CONFIGURE "${page}" page @ONLY)
file(WRITE ${TO} "${page}")
