// What the process's VFIO files say about its peers.

#include <nanobind/stl/pair.h>

#include "clients/cpp/data_path/vfio_files.h"
#include "clients/python/native/python.h"

namespace barlease::python {
namespace {

void CheckGivenAddressing(std::optional<uint64_t> address,
                          std::optional<std::pair<uint64_t, uint64_t>> range,
                          std::optional<int> group, uint64_t window_alignment,
                          std::optional<int> container) {
  Addressing addressing{.vfio_group = group.value_or(-1), .window_alignment = window_alignment};
  if (address) addressing.bus_address = BusAddress{*address};
  if (range) addressing.bus_range = {BusAddress{range->first}, range->second};
  internal::CheckAddressing(addressing, container.value_or(-1));
}

}  // namespace

void BindVfio(nb::module_& module) {
  using internal::VfioSuspicion;
  const auto without_gil = nb::call_guard<WithoutGil>();
  module.def("check_addressing", CheckGivenAddressing);
  module.def("check_lies_in", [](uint64_t address, uint64_t length, uint64_t given) {
    internal::CheckLiesIn({BusAddress{address}, length}, BusAddress{given});
  });
  module.def("check_container", internal::CheckContainer, without_gil);
  nb::class_<VfioSuspicion>(module, "VfioSuspicion")
      .def(nb::init<bool>())
      .def("may_have_pages", &VfioSuspicion::MayHavePages, without_gil)
      .def_static("warning", VfioSuspicion::Warning);
}

}  // namespace barlease::python
