# cmake -DSOURCE=dir -DOUTPUT=file -P Embed.cmake
#
# Defines the strings of bench/embedded.h. The file is left alone if they have not changed.

cmake_minimum_required(VERSION 3.25)

execute_process(COMMAND git -C ${SOURCE} describe --always --dirty --abbrev=12 --exclude=*
  OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(commit STREQUAL "" OR NOT EXISTS ${SOURCE}/.git)
  set(commit unknown)
endif()
file(READ ${SOURCE}/bench/papers/staged_mpi.c staged_mpi)
file(READ ${SOURCE}/bench/python_streams.py python_streams)
file(READ ${SOURCE}/bench/python_models.py python_models)
file(CONFIGURE OUTPUT ${OUTPUT} @ONLY CONTENT [[
#include "bench/embedded.h"
const char* const barlease::bench::kCommit = "@commit@";
const char* const barlease::bench::kStagedMpiSource = R"source(@staged_mpi@)source";
const char* const barlease::bench::kPythonStreamsSource = R"source(@python_streams@)source";
const char* const barlease::bench::kPythonModelsSource = R"source(@python_models@)source";
]])
