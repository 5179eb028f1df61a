// Session's calls that make a buffer of memory that the caller already has.

#include "barlease/session.h"
#include "clients/cpp/control_plane/background.h"
#include "clients/cpp/control_plane/convert.h"
#include "clients/cpp/control_plane/session_state.h"
#include "clients/cpp/data_path/lent_memory.h"
#include "clients/cpp/data_path/own_memory.h"

namespace barlease {
namespace {

BufferInfo Register(internal::SessionState& session, const std::string& name,
                    const internal::ExportedMemory& memory, bool transient) {
  v1::RedeemTicketRequest request;
  v1::CreateBufferRequest& buffer = *request.mutable_register_buffer();
  buffer.set_name(internal::Sendable(name).substr(0, 160));
  buffer.set_size_bytes(memory.size);
  buffer.set_device(memory.device);
  buffer.set_transient(transient);
  buffer.set_session_id(session.id());
  buffer.set_request_id(session.NewRequestId());
  return internal::Read(session.transport().Register(request, memory.fd.get()).buffer());
}

void Reclaim() {
  while (internal::ReclaimLentMemory()) std::this_thread::sleep_for(internal::kReclaimInterval);
}

}  // namespace

BufferInfo Session::RegisterBuffer(const std::string& name, DevicePointer memory,
                                   bool transient) const {
  return RegisterBuffer(name, memory, RegisterOptions{.transient = transient});
}

BufferInfo Session::RegisterBuffer(const std::string& name, DevicePointer memory,
                                   const RegisterOptions& options) const {
  internal::CheckNotForked();
  const internal::ExportedMemory exported =
      internal::ExportOwnMemory(memory, options.size, name, options.owner);
  if (internal::NeedsReclaimer())
    internal::StartThread([] { internal::Survive("giving memory back", Reclaim); }).detach();
  return Register(*state_, name, exported, options.transient);
}

BufferInfo Session::RegisterDmaBuf(const std::string& name, int fd, bool transient) const {
  internal::CheckNotForked();
  return Register(*state_, name, internal::OfDmaBuf(fd), transient);
}

}  // namespace barlease
