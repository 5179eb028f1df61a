// Generated from proto/barlease/v1 by proto/enums.py. Do not edit.

#pragma once

#include "barlease/c/enums.h"
#include "barlease/enums.h"

namespace barlease {

inline barlease_device_kind_t ToC(DeviceKind value) {
  return static_cast<barlease_device_kind_t>(value);
}
inline barlease_device_state_t ToC(DeviceState value) {
  return static_cast<barlease_device_state_t>(value);
}
inline barlease_access_t ToC(Access value) { return static_cast<barlease_access_t>(value); }
inline barlease_lease_state_t ToC(LeaseState value) {
  return static_cast<barlease_lease_state_t>(value);
}
inline barlease_end_cause_t ToC(EndCause value) { return static_cast<barlease_end_cause_t>(value); }
inline barlease_proof_t ToC(Proof value) {
  return static_cast<barlease_proof_t>(1 << (static_cast<int>(value) - 1));
}
inline barlease_view_t ToC(View value) {
  return static_cast<barlease_view_t>(1 << (static_cast<int>(value) - 1));
}
inline barlease_enforcement_t ToC(Enforcement value) {
  return static_cast<barlease_enforcement_t>(value);
}
inline barlease_resource_t ToC(Resource value) { return static_cast<barlease_resource_t>(value); }
inline barlease_stream_layout_t ToC(StreamLayout value) {
  return static_cast<barlease_stream_layout_t>(value);
}
inline barlease_writer_state_t ToC(WriterState value) {
  return static_cast<barlease_writer_state_t>(value);
}
inline barlease_reader_policy_t ToC(ReaderPolicy value) {
  return static_cast<barlease_reader_policy_t>(value);
}
inline barlease_stream_page_t ToC(StreamPage value) {
  return static_cast<barlease_stream_page_t>(value);
}
inline barlease_side_kind_t ToC(SideKind value) { return static_cast<barlease_side_kind_t>(value); }
inline barlease_reason_t ToC(Reason value) { return static_cast<barlease_reason_t>(value); }

}  // namespace barlease
