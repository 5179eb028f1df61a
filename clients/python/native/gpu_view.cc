#include "clients/python/native/gpu_view.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>

#include <bit>

#include "clients/cpp/data_path/fail.h"
#include "clients/cpp/data_path/fork.h"
#include "clients/cpp/data_path/frame_lender.h"
#include "clients/python/native/python.h"

namespace barlease::python {
namespace {

using internal::Cuda;
using internal::FrameLender;
using internal::GpuMapping;

std::unique_ptr<GpuView> Import(int fd, const std::string& uuid, uint64_t size,
                                uint64_t lease_offset, uint64_t length,
                                std::optional<int> ordinal) {
  internal::ForkMutex();
  return std::make_unique<GpuView>(
      std::make_unique<GpuMapping>(fd, uuid, size, lease_offset, ordinal), length);
}

std::unique_ptr<GpuView> Register(int fd, uint64_t mmap_offset, size_t mmap_length,
                                  uint64_t lease_offset, uint64_t length, bool writable,
                                  std::optional<int> ordinal) {
  std::unique_lock no_fork(internal::ForkMutex());
  Mapping host(fd, mmap_offset, mmap_length, writable);
  if (!host) internal::FailToMap("the lease", mmap_length);
  no_fork.unlock();
  return std::make_unique<GpuView>(
      std::make_unique<GpuMapping>(std::move(host), lease_offset, ordinal), length);
}

// Freeing GPU memory waits for the GPU. That must not hold up other threads or the process's exit.
void Free(FrameLender* lender) {
  if (internal::InForkedChild() || Py_IsInitialized() == 0) return;
  const WithoutGil without_gil;
  delete lender;
}

std::shared_ptr<FrameLender> NewLender(int ordinal, size_t longest_frame) {
  return {new FrameLender(ordinal, longest_frame), Free};
}

std::vector<std::string> GpuUuids() {
  int count = 0;
  Cuda().cuDeviceGetCount(&count);
  std::vector<std::string> uuids;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    cuda::Uuid uuid{};
    internal::CheckCuda(Cuda().cuDeviceGetUuid(&uuid, ordinal), "identify a GPU");
    uuids.push_back(cuda::FormatUuid(uuid));
  }
  return uuids;
}

}  // namespace

bool GpuView::Copy(const internal::CopyOrder& order) {
  const WithoutGil without_gil;
  const std::lock_guard lock(mutex_);
  if (mapping_ == nullptr) return false;
  if (engines_ == nullptr) {
    engines_ = new internal::CopyEngines({.length = view_.length, .writable = true, .gpu = view_});
  }
  engines_->Wait(engines_->Start(order, Engine::kDma), order.write);
  return true;
}

void GpuView::AwaitWork(std::optional<uintptr_t> stream) {
  const WithoutGil without_gil;
  const std::lock_guard lock(mutex_);
  if (mapping_ == nullptr) return;
  if (stream) return mapping_->WaitForStream(std::bit_cast<cuda::Stream>(*stream));
  if (!mapping_->WaitForQueuedWork())
    internal::Fail(Reason::kSystemError,
                   "cannot wait for the GPU's work, as after a fault in a kernel");
}

bool GpuView::Unmap(bool after_queued_work) {
  const WithoutGil without_gil;
  if (mapping_ == nullptr) return true;
  // This wait can be long, and copies go on beside it.
  if (after_queued_work && !mapping_->WaitForQueuedWork()) return false;
  const std::lock_guard lock(mutex_);
  if (!mapping_->Unmap()) return false;
  delete std::exchange(engines_, nullptr);
  delete std::exchange(mapping_, nullptr);
  return true;
}

void BindGpuView(nb::module_& module) {
  internal::CudaContext::always_primary = true;
  const nb::call_guard<WithoutGil> without_gil;
  nb::class_<GpuView>(module, "GpuView")
      .def_static("of_allocation", Import, without_gil)
      .def_static("of_host_memory", Register, without_gil)
      .def_prop_ro("pointer", [](const GpuView& gpu) { return gpu.view().pointer.value; })
      .def_prop_ro("ordinal", [](const GpuView& gpu) { return gpu.view().ordinal; })
      .def_prop_ro("under_mps", &GpuView::under_mps)
      .def("await_work", &GpuView::AwaitWork, nb::arg("stream").none())
      .def("unmap", &GpuView::Unmap, nb::arg("after_queued_work"));

  const auto mark = [](FrameLender& lender, uintptr_t stream, uint64_t end) {
    lender.Mark(std::bit_cast<cuda::Stream>(stream), end);
  };
  nb::class_<FrameLender>(module, "FrameLender")
      .def_static("on_gpu", NewLender, without_gil)
      .def_prop_ro("busy", &FrameLender::busy)
      .def("in_one_piece", &FrameLender::InOnePiece, without_gil)
      .def("mark", mark, without_gil)
      .def("finished", &FrameLender::Finished, without_gil);

  module.def("cuda_has_started", cuda::HasStarted);
  module.def("gpu_uuids", GpuUuids, without_gil);
  module.def("dlpack_exporter", [](uintptr_t pointer, std::optional<int> ordinal, uint8_t code,
                                   uint8_t bits, const std::vector<size_t>& shape,
                                   nb::handle owner) {
    return nb::ndarray<nb::array_api>(
        std::bit_cast<void*>(pointer), shape.size(), shape.data(), owner, nullptr, {code, bits, 1},
        ordinal ? nb::device::cuda::value : nb::device::cpu::value, ordinal.value_or(0));
  });
}

}  // namespace barlease::python
