#include "clients/cpp/data_path/gpu_mapping.h"

#include "clients/cpp/data_path/fail.h"
#include "clients/cpp/data_path/lent_memory.h"

namespace barlease::internal {
namespace {

int CountGpus() {
  int count = 0;
  Cuda().cuDeviceGetCount(&count);
  return count;
}

cuda::Device FindByUuid(const std::string& wanted) {
  const int count = CountGpus();
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    cuda::Device device = 0;
    cuda::Uuid uuid{};
    if (Cuda().cuDeviceGet(&device, ordinal) == cuda::kSuccess &&
        Cuda().cuDeviceGetUuid(&uuid, device) == cuda::kSuccess &&
        cuda::FormatUuid(uuid) == wanted) {
      return device;
    }
  }
  Fail(Reason::kViewUnsupported,
       "the buffer is on {}, which is not among the {} GPUs that this process sees; add it to "
       "CUDA_VISIBLE_DEVICES, or, as a process under MPS sees only its service's GPU, call JoinMps "
       "or join_mps for this one first",
       wanted, count);
}

std::optional<cuda::Device> FindByOrdinal(std::optional<int> ordinal) {
  if (!ordinal || (*ordinal >= 0 && *ordinal < CountGpus())) return ordinal;
  Fail(Reason::kBadRequest,
       "gpu_ordinal is {}, and this process sees {} GPUs; give one from 0 up, or none", *ordinal,
       CountGpus());
}

// The GPU whose kernels are to use memory of the GPU `uuid`.
cuda::Device FindUser(const std::string& uuid, std::optional<int> ordinal) {
  const cuda::Device owner = FindByUuid(uuid);
  const cuda::Device user = FindByOrdinal(ordinal).value_or(owner);
  int reaches = 0;
  if (user == owner ||
      (Cuda().cuDeviceCanAccessPeer(&reaches, user, owner) == cuda::kSuccess && reaches != 0)) {
    return user;
  }
  Fail(Reason::kViewUnsupported,
       "CUDA reports no peer access from GPU {} to GPU {}, which has the buffer; see `nvidia-smi "
       "topo -p2p r`, or put the buffer on host, which every GPU reaches",
       user, owner);
}

}  // namespace

GpuMapping::GpuMapping(int fd, const std::string& uuid, uint64_t size, uint64_t lease_offset,
                       std::optional<int> ordinal)
    : context_(FindUser(uuid, ordinal)) {
  const CudaContext::Scope scope(context_);
  cuda::Handle handle = 0;
  CheckCuda(Cuda().Import(handle, fd), "import the buffer for a GPU view");
  // It becomes a member last, so that a failure unmaps it within the scope.
  auto imported = std::make_unique<cuda::MappedAllocation>(Cuda(), context_.device(), handle, size);
  CheckCuda(imported->result(), "map the buffer for a GPU view");
  pointer_ = imported->pointer() + lease_offset;
  // Another GPU's kernels would need the buffer's GPU to order writes for all devices.
  ordered_ = context_.device() == FindByUuid(uuid) &&
             context_.Attribute(cuda::kAttributeWritesOrdering) >= cuda::kWritesOrderedForOwner;
  mark_ = MarkAsView({imported->pointer()}, size);
  imported_ = std::move(imported);
}

GpuMapping::GpuMapping(Mapping host, uint64_t lease_offset, std::optional<int> ordinal)
    : context_(FindByOrdinal(ordinal)) {
  const CudaContext::Scope scope(context_);
  CheckCuda(Cuda().cuMemHostRegister(host.data(), host.size(), cuda::kRegisterPortableAndMapped),
            "register host memory for a GPU view");
  const cuda::Result found = Cuda().cuMemHostGetDevicePointer(&pointer_, host.data(), 0);
  if (found != cuda::kSuccess) Cuda().cuMemHostUnregister(host.data());
  CheckCuda(found, "find a GPU view's device pointer");
  pointer_ += lease_offset;
  registered_ = std::move(host);
}

GpuMapping::~GpuMapping() {
  const CudaContext::Scope scope(context_);
  Unmap();
  imported_.reset();
}

std::optional<bool> GpuMapping::UnderMps() const {
  int enabled = 0;
  if (Cuda().cuDeviceGetAttribute(&enabled, cuda::kAttributeMps, context_.device()) !=
      cuda::kSuccess) {
    return std::nullopt;
  }
  return enabled != 0;
}

bool GpuMapping::WaitForQueuedWork() const {
  // Freeing pinned memory waits for that work. cuCtxSynchronize would spoil a graph's capture.
  const CudaContext::Scope scope(context_);
  void* pinned = nullptr;
  return Cuda().cuMemAllocHost(&pinned, 1) == cuda::kSuccess &&
         Cuda().cuMemFreeHost(pinned) == cuda::kSuccess;
}

void GpuMapping::WaitForStream(cuda::Stream stream) const {
  const CudaContext::Scope scope(context_);
  CheckCuda(Cuda().cuStreamSynchronize(stream), "wait for the stream's work");
}

bool GpuMapping::Unmap() {
  const CudaContext::Scope scope(context_);
  if (imported_ && imported_->Unmap() != cuda::kSuccess) return false;
  if (registered_ && Cuda().cuMemHostUnregister(registered_.data()) != cuda::kSuccess) return false;
  mark_.reset();
  imported_.reset();
  registered_.Reset();
  return true;
}

}  // namespace barlease::internal
