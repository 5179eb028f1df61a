// barlease._native: the library's data path, for Python. _native.pyi has the contracts.

#include "barlease/error.h"
#include "clients/python/native/pages.h"
#include "clients/python/native/python.h"

namespace barlease::python {
namespace {

void RaiseInPython(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object raised = nb::module_::import_("barlease.errors")
                                  .attr("from_refusal")(error.code(), error.reason(), error.what());
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-*, performance-*, misc-*): the macro is nanobind's.
NB_MODULE(_native, module) {
  // A daemon thread's leases are still alive when the process exits.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(RaiseInPython);
  Pages::WatchForks();
  BindGpuView(module);
  BindCpuView(module);
  BindSides(module);
  BindStreams(module);
  BindLoops(module);
  BindOwnMemory(module);
  BindVfio(module);
}

}  // namespace barlease::python
