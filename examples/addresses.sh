#!/usr/bin/env bash
# A page's physical addresses with grpcurl alone: addresses.sh BUFFER
#
# It prints the lease and its extents, then its events, and holds it until it is interrupted. The
# broker cannot tell that from a crash, so the range is quarantined; the next run takes it over.
set -euo pipefail

exec grpcurl -plaintext -d @ "unix://${BARLEASE_SOCKET:-/run/barlease/broker.sock}" \
  barlease.v1.BrokerService/HoldLease <<JSON
{
  "spec": {"buffer": "${1:?name a buffer}", "length": 4096, "access": "ACCESS_WRITE", "take_over": true},
  "physical_address": true
}
JSON
