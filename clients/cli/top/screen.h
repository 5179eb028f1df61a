// What `barlease top` shows.

#pragma once

#include <string>

#include "clients/cli/top/layout.h"
#include "clients/cli/top/snapshot.h"

namespace barlease::cli::top {

// `trouble`, unless empty, says why the snapshot is out of date.
Lines Compose(const Snapshot& snapshot, const std::string& trouble, Size size);

}  // namespace barlease::cli::top
