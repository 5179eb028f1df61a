#pragma once

#include "clients/cpp/data_path/stream/writing.h"
#include "clients/python/native/placed.h"

namespace barlease::python {

// A stream's writer.
struct Writing : Placed<internal::StreamWriting> {
  using Placed::Placed;

  // These describe the frames that need no conversion.
  nb::object array_type;
  nb::object dtype;
  std::vector<Py_ssize_t> shape;
};

}  // namespace barlease::python
