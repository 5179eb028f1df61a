// Counts for the metrics.

#pragma once

#include "daemon/core/broker.h"

namespace barlease::core {

Census TakeCensus(Broker& broker);
Inventory TakeInventory(Broker& broker);

}  // namespace barlease::core
