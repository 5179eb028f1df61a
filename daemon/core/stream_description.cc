#include "daemon/core/stream_description.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "common/text/text.h"
#include "daemon/core/element_type.h"
#include "daemon/core/limits.h"
#include "daemon/core/names.h"

namespace barlease::core {
namespace {

constexpr uint32_t kDefaultSlots = 16;
constexpr uint32_t kDefaultMetaBytes = 256;
// Writing a longer frame twice costs more than a `latest` reader gains.
constexpr uint64_t kLongestTaggedByDefault = 1024;

absl::Status CheckAttributes(const std::map<std::string, std::string>& attributes) {
  size_t bytes = 0;
  for (const auto& [key, value] : attributes) {
    RETURN_IF_ERROR(CheckName("attribute", key));
    if (std::ranges::any_of(value, absl::ascii_iscntrl)) {
      return Error(Reason::kBadRequest,
                   "the attribute %s is %s, which has a control character; give one line of text",
                   key, text::Quote(value));
    }
    bytes += key.size() + value.size();
  }
  if (bytes <= limits::kAttributeBytes && attributes.size() <= limits::kAttributes)
    return absl::OkStatus();
  return Error(Reason::kBadRequest,
               "there are %d attributes with %d bytes; give at most %d, with at most %d bytes",
               attributes.size(), bytes, limits::kAttributes, limits::kAttributeBytes);
}

void Inherit(const CheckedDescription& existing, StreamDescription& asked) {
  if (asked.element_type.empty() && asked.shape.empty()) {
    asked.element_type = existing.element_type;
    asked.shape = existing.shape;
  }
  asked.variable_length |= existing.variable_length && !asked.shape.empty();
  if (asked.slots == 0) asked.slots = existing.slots;
  if (!asked.meta_bytes) asked.meta_bytes = existing.meta_bytes;
  // Other frames may not fit the layout, and the error should then be about the frames.
  if (!asked.layout && existing.layout == StreamLayout::kSlots) asked.layout = existing.layout;
  if (asked.attributes.empty()) asked.attributes = existing.attributes;
}

}  // namespace

bool CheckedDescription::SameFrames(const CheckedDescription& other) const {
  CheckedDescription same = other;
  same.attributes = attributes;
  return same == *this;
}

std::string CheckedDescription::Format() const {
  return absl::StrFormat("%s %s%s, in %d slots with %d bytes of metadata, layout %s", element_type,
                         variable_length ? "up to " : "", FormatShape(shape), slots, *meta_bytes,
                         WordFor(*layout));
}

absl::StatusOr<CheckedDescription> CheckDescription(StreamDescription asked,
                                                    const CheckedDescription* existing) {
  if (existing != nullptr) Inherit(*existing, asked);
  ASSIGN_OR_RETURN(const ElementType type, ParseElementType(asked.element_type));
  RETURN_IF_ERROR(CheckAttributes(asked.attributes));
  CheckedDescription out{std::move(asked)};
  out.element_type = type.text;
  if (out.shape.size() > limits::kDimensions) {
    return Error(Reason::kBadSize, "the shape has %d dimensions; give at most %d", out.shape.size(),
                 limits::kDimensions);
  }
  if (out.slots == 0) out.slots = kDefaultSlots;
  out.meta_bytes = out.meta_bytes.value_or(kDefaultMetaBytes);
  if (out.slots > limits::kSlots || *out.meta_bytes > limits::kMetaBytes) {
    return Error(Reason::kBadSize,
                 "a stream cannot have %d slots with %d bytes of metadata; give at most %d and %d",
                 out.slots, *out.meta_bytes, limits::kSlots, limits::kMetaBytes);
  }
  out.frame_bytes = ArrayBytes(type.bytes, out.shape);
  if (out.frame_bytes == 0 || out.frame_bytes > limits::kBufferBytes / 2 / out.slots) {
    return Error(Reason::kBadSize,
                 "%d frames of %s %s are empty, or fit in no buffer; give sizes from 1 up, whose "
                 "product fits in memory",
                 out.slots, out.element_type, FormatShape(out.shape));
  }
  if (out.variable_length && out.shape.empty()) {
    return Error(Reason::kBadRequest,
                 "frames of varying length need a shape; give the longest, like (9000,)");
  }
  const bool was_tagged = existing != nullptr && existing->layout == StreamLayout::kTagged;
  const uint64_t longest_tagged =
      out.layout || was_tagged ? kLongestTaggedStreamFrame : kLongestTaggedByDefault;
  const bool taggable = !out.variable_length && out.frame_bytes <= longest_tagged;
  out.layout = out.layout.value_or(taggable ? StreamLayout::kTagged : StreamLayout::kSlots);
  if (out.layout != StreamLayout::kSlots && (out.layout != StreamLayout::kTagged || !taggable)) {
    return Error(Reason::kBadRequest,
                 "the layout must be slots, or tagged for frames of a fixed length up to %d bytes, "
                 "and these have %s%d; leave the layout out",
                 kLongestTaggedStreamFrame, out.variable_length ? "up to " : "", out.frame_bytes);
  }
  return out;
}

absl::Status Expectation::Check(const std::string& stream, const CheckedDescription& actual) const {
  ElementType type{actual.element_type};
  if (!element_type.empty()) {
    ASSIGN_OR_RETURN(type, ParseElementType(element_type));
  }
  if (type.text == actual.element_type && shape.value_or(actual.shape) == actual.shape)
    return absl::OkStatus();
  return Error(Reason::kFramesDiffer,
               "the frames of \"%s\" are %s %s, and you asked for %s %s; ask for those, or leave "
               "the type and the shape out",
               stream, actual.element_type, FormatShape(actual.shape), type.text,
               FormatShape(shape.value_or(actual.shape)).substr(0, 200));
}

}  // namespace barlease::core
