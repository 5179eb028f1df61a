// Converts a stream's description to and from its message, for the broker and libbarlease alike.

#pragma once

#include "barlease/stream_info.h"

namespace barlease {

// `Message` is the API's StreamDescription, or the state file's.
template <class Message>
void WriteDescription(const StreamDescription& in, Message& out) {
  out.set_element_type(in.element_type);
  out.mutable_shape()->Add(in.shape.begin(), in.shape.end());
  out.set_variable_length(in.variable_length);
  out.set_slots(in.slots);
  if (in.meta_bytes) out.set_meta_bytes(*in.meta_bytes);
  if (in.layout) out.set_layout(static_cast<decltype(out.layout())>(*in.layout));
  out.mutable_attributes()->insert(in.attributes.begin(), in.attributes.end());
}

template <class Message>
StreamDescription ReadDescription(const Message& in) {
  StreamDescription out{.element_type = in.element_type(),
                        .shape = {in.shape().begin(), in.shape().end()},
                        .variable_length = in.variable_length(),
                        .slots = in.slots()};
  if (in.has_meta_bytes()) out.meta_bytes = in.meta_bytes();
  if (in.layout() != 0) out.layout = static_cast<StreamLayout>(in.layout());
  for (const auto& attribute : in.attributes()) out.attributes[attribute.first] = attribute.second;
  return out;
}

}  // namespace barlease
