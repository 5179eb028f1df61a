// The way in:
//
//   barlease::Session session;
//   session.CreateBuffer("adc", 2 << 20);
//   barlease::Lease lease = session.Acquire({.buffer = "adc", .access = barlease::Access::kWrite});
//   lease.window().Write(0, "hello", 5);
//   lease.Release();

#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "barlease/addressing.h"
#include "barlease/error.h"
#include "barlease/lease.h"
#include "barlease/stream_info.h"
#include "barlease/types.h"

namespace barlease {

struct SessionOptions {
  // Empty: $BARLEASE_SOCKET, or else /run/barlease/broker.sock.
  std::string socket = {};
  // Empty: the first that this user is in.
  std::string tenant = {};
  // How long a call waits for a broker that has gone to come back.
  Duration reconnect_timeout = std::chrono::seconds(10);
  // Join an MPS service before the process's first GPU view, where that keeps the process on the
  // GPU that it chose. docs/mps.md has the rules.
  bool join_mps = true;
  // Told of what will work badly, of a lost lease that has no `on_lost`, and of leases that a
  // restarted broker has lost. Empty: it goes to standard error. It gets one call at a time, and
  // those for a loss come on a thread of the library's, which the session's end waits for.
  std::function<void(const std::string&)> on_warning = nullptr;
};

struct BufferOptions {
  // A name like "host" or "pci:0000:3b:00.0/2", or a GPU's PCI address or UUID. Empty: the tenant's
  // first GPU, or `host` if it has none.
  std::string device = {};
  // Delete the buffer when this session ends.
  bool transient = false;
};

struct RegisterOptions {
  // How many bytes are meant. Memory from cudaMalloc needs it, and must be whole pages. An
  // allocation of cuMemCreate's must have just so many. Absent: the call fails if another
  // allocation follows that at once in the same reserved address range.
  std::optional<uint64_t> size = std::nullopt;
  // Delete the buffer when this session ends.
  bool transient = false;
  // What keeps the memory from its allocator. The library lets go of it, on a thread of its own,
  // once the buffer and its quarantines have ended. With it, any memory is taken as cudaMalloc's.
  std::shared_ptr<void> owner = nullptr;
};

namespace internal {
class SessionState;
}

// This process's standing with the broker. It outlasts a restart of the broker. Copies share it,
// and it ends when the last copy and the last of its leases are gone. Thread-safe.
//
// A forked child can use neither its parent's sessions nor, until it execs, new ones; their
// destructors do nothing there.
class BARLEASE_API Session {
 public:
  // Throws UnavailableError: at once if there is no broker, and after 20 s if it is stopped.
  explicit Session(const SessionOptions& options = {});

  const std::string& tenant() const;
  // One empty call.
  void Ping() const;

  BrokerStatus Status() const;
  std::vector<DeviceInfo> Devices() const;
  std::vector<TenantInfo> Tenants() const;
  // The totals of this tenant's meters; for an admin, of all.
  std::vector<MeterInfo> Meters() const;

  // Puts this process's kernels under the MPS service of a GPU (by name; empty: the first), which
  // is then the only one that it sees. Call it before anything starts CUDA; only the first call in
  // a process counts. If CUDA_VISIBLE_DEVICES is set, the GPU must be among those that it names.
  // Returns whether there is a service, and CUDA is pointed at it.
  bool JoinMps(const std::string& device = {}) const;

  // The buffer reads as zeros.
  BufferInfo CreateBuffer(const std::string& name, uint64_t size,
                          const BufferOptions& options = {}) const;
  // Makes a buffer of the caller's own GPU memory, with its bytes as they are. Memory from
  // cudaMalloc becomes a dma-buf, and must not be freed while the buffer or a quarantine on it
  // lasts. The caller's pointer is outside the leases, so it should write only where it holds one.
  BufferInfo RegisterBuffer(const std::string& name, DevicePointer memory,
                            const RegisterOptions& options) const;
  BufferInfo RegisterBuffer(const std::string& name, DevicePointer memory,
                            bool transient = false) const;
  // Makes a buffer of any driver's dma-buf, with its bytes as they are. `fd` stays the caller's.
  BufferInfo RegisterDmaBuf(const std::string& name, int fd, bool transient = false) const;
  BufferInfo Buffer(const std::string& name) const;
  std::vector<BufferInfo> Buffers() const;
  void DeleteBuffer(const std::string& name) const;
  // kRead or kWrite; no access withdraws the grant, and revokes its leases.
  BufferInfo SetGrant(const std::string& buffer, const std::string& tenant,
                      std::optional<Access> access) const;

  // A stream is created by its StreamWriter (stream.h), and granted as a buffer is.
  StreamInfo Stream(const std::string& name) const;
  std::vector<StreamInfo> Streams() const;
  // The stream must have no writer and no reader.
  void DeleteStream(const std::string& name) const;
  // Gives a read grant that allows lossless readers, which hold the stream's writer back.
  BufferInfo GrantLossless(const std::string& stream, const std::string& tenant) const;

  // Waits up to `wait` for the range, in order of arrival.
  Lease Acquire(const LeaseSpec& spec, Duration wait = {}) const;
  // All or none.
  std::vector<Lease> AcquireAll(const std::vector<LeaseSpec>& specs, Duration wait = {}) const;
  // The same two, at addresses of the caller's choice. Each spec has one Addressing.
  Lease AcquireAt(const LeaseSpec& spec, const Addressing& addressing, Duration wait = {}) const;
  std::vector<Lease> AcquireAllAt(const std::vector<LeaseSpec>& specs,
                                  const std::vector<Addressing>& addressings,
                                  Duration wait = {}) const;
  std::vector<LeaseInfo> Leases(const std::string& buffer = {},
                                std::optional<LeaseState> state = {}) const;
  // For the buffer's owner or an admin. No grace period means the config's.
  LeaseInfo Revoke(uint64_t lease_id, std::optional<Duration> grace_period = {}) const;

  // For admins.
  void ClearQuarantine(uint64_t lease_id) const;
  DeviceInfo DrainDevice(const std::string& device,
                         std::optional<Duration> grace_period = {}) const;
  DeviceInfo ResumeDevice(const std::string& device) const;

  // Calls `on_event` for each change that the tenant may see, until it returns false. `on_start`
  // is called whenever the watch begins: at first, and after a reconnection, which may hide events.
  void Watch(const std::function<bool(const Event&)>& on_event,
             const std::function<void()>& on_start = nullptr) const;

  // Ends the session now. Its leases are lost, and quarantined until they are released.
  void Close() const;

 private:
  friend class Meter;
  friend class internal::StreamSide;

  std::shared_ptr<internal::SessionState> state_;
};

}  // namespace barlease
