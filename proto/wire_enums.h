// Generated from proto/barlease/v1 by proto/enums.py. Do not edit.

#pragma once

#include "barlease/enums.h"
#include "barlease/v1/errors.pb.h"
#include "barlease/v1/resources.pb.h"
#include "barlease/v1/streams.pb.h"

namespace barlease {

constexpr v1::DeviceKind ToWire(DeviceKind value) { return static_cast<v1::DeviceKind>(value); }
constexpr DeviceKind FromWire(v1::DeviceKind value) { return static_cast<DeviceKind>(value); }
constexpr v1::DeviceState ToWire(DeviceState value) { return static_cast<v1::DeviceState>(value); }
constexpr DeviceState FromWire(v1::DeviceState value) { return static_cast<DeviceState>(value); }
constexpr v1::Access ToWire(Access value) { return static_cast<v1::Access>(value); }
constexpr Access FromWire(v1::Access value) { return static_cast<Access>(value); }
constexpr v1::LeaseState ToWire(LeaseState value) { return static_cast<v1::LeaseState>(value); }
constexpr LeaseState FromWire(v1::LeaseState value) { return static_cast<LeaseState>(value); }
constexpr v1::EndCause ToWire(EndCause value) { return static_cast<v1::EndCause>(value); }
constexpr EndCause FromWire(v1::EndCause value) { return static_cast<EndCause>(value); }
constexpr v1::Proof ToWire(Proof value) { return static_cast<v1::Proof>(value); }
constexpr Proof FromWire(v1::Proof value) { return static_cast<Proof>(value); }
constexpr v1::ViewKind ToWire(View value) { return static_cast<v1::ViewKind>(value); }
constexpr View FromWire(v1::ViewKind value) { return static_cast<View>(value); }
constexpr v1::Enforcement ToWire(Enforcement value) { return static_cast<v1::Enforcement>(value); }
constexpr Enforcement FromWire(v1::Enforcement value) { return static_cast<Enforcement>(value); }
constexpr v1::Resource ToWire(Resource value) { return static_cast<v1::Resource>(value); }
constexpr Resource FromWire(v1::Resource value) { return static_cast<Resource>(value); }
constexpr v1::StreamLayout ToWire(StreamLayout value) {
  return static_cast<v1::StreamLayout>(value);
}
constexpr StreamLayout FromWire(v1::StreamLayout value) { return static_cast<StreamLayout>(value); }
constexpr v1::WriterState ToWire(WriterState value) { return static_cast<v1::WriterState>(value); }
constexpr WriterState FromWire(v1::WriterState value) { return static_cast<WriterState>(value); }
constexpr v1::ReaderPolicy ToWire(ReaderPolicy value) {
  return static_cast<v1::ReaderPolicy>(value);
}
constexpr ReaderPolicy FromWire(v1::ReaderPolicy value) { return static_cast<ReaderPolicy>(value); }
constexpr v1::StreamPage ToWire(StreamPage value) { return static_cast<v1::StreamPage>(value); }
constexpr StreamPage FromWire(v1::StreamPage value) { return static_cast<StreamPage>(value); }
constexpr v1::SideKind ToWire(SideKind value) { return static_cast<v1::SideKind>(value); }
constexpr SideKind FromWire(v1::SideKind value) { return static_cast<SideKind>(value); }
constexpr v1::ErrorReason ToWire(Reason value) { return static_cast<v1::ErrorReason>(value); }
constexpr Reason FromWire(v1::ErrorReason value) { return static_cast<Reason>(value); }

}  // namespace barlease
