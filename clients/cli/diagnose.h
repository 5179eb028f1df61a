// The subcommands that look at the host, and need no broker. Each returns the exit status.

#pragma once

#include "clients/cli/commands.h"
#include "clients/cli/doctor/survey.h"

namespace barlease::cli {

// Throws NotFoundError if `options` name a function that the host does not have.
int ShowTopology(const Arguments& arguments, const SurveyOptions& options);
int Doctor(const Arguments& arguments, const SurveyOptions& options);

}  // namespace barlease::cli
