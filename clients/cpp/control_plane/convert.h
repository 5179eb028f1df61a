// Between the API's messages and the library's values.

#pragma once

#include <string>
#include <vector>

#include "barlease/lease.h"
#include "barlease/stream_info.h"
#include "barlease/v1/broker.pb.h"
#include "proto/wire_enums.h"

namespace barlease::internal {

DeviceInfo Read(const v1::Device& in);
BufferInfo Read(const v1::Buffer& in);
StreamInfo Read(const v1::Stream& in);
LeaseInfo Read(const v1::Lease& in);
TenantInfo Read(const v1::Tenant& in);
MeterInfo Read(const v1::Meter& in);
Extent Read(const v1::Extent& in);

template <class Message>
auto Read(const google::protobuf::RepeatedPtrField<Message>& in) {
  std::vector<decltype(Read(in[0]))> out;
  out.reserve(static_cast<size_t>(in.size()));
  for (const Message& message : in) out.push_back(Read(message));
  return out;
}

void Fill(Duration in, google::protobuf::Duration& out);
void Fill(const LeaseSpec& in, v1::LeaseSpec& out);
void Fill(const DmaLimits& in, v1::DmaLimits& out);

// Leaves a valid name alone. Makes any other short and printable, so that it is the broker that
// refuses it, with its reason, and not protobuf or HTTP/2.
std::string Sendable(const std::string& name);
// Throws unless protobuf can send `text`. `what` is the error's word for it.
void CheckText(const char* what, const std::string& text);

}  // namespace barlease::internal
