#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "clients/cpp/control_plane/lease_monitor.h"
#include "clients/cpp/control_plane/mps.h"
#include "clients/cpp/control_plane/transport.h"

namespace barlease::internal {

// An open session, shared by its Session objects and its leases.
class SessionState {
 public:
  // In a forked child the last owner leaks it, as it would wait there for threads that are gone.
  static std::shared_ptr<SessionState> Open(const SessionOptions& options);
  SessionState(const SessionState&) = delete;
  SessionState& operator=(const SessionState&) = delete;
  ~SessionState();

  Transport& transport() const { return *transport_; }
  LeaseMonitor& monitor() const { return *monitor_; }
  uint64_t id() const { return id_; }
  const std::string& tenant() const { return tenant_; }
  std::vector<DeviceInfo> Devices() const;
  // Call it before a GPU view is made. It acts only on the process's first.
  void JoinMpsByDefault(const MpsRequest& request) const;
  void Warn(const std::string& warning) const { warnings_->Give(warning); }
  // Unique on this host.
  std::string NewRequestId();
  void Close();

 private:
  explicit SessionState(const SessionOptions& options);
  // Tries once, and leaves the rest to a thread if the broker is away.
  void CloseInBackground();

  std::shared_ptr<Transport> transport_;
  const bool join_mps_;
  const std::shared_ptr<Warnings> warnings_;
  uint64_t id_ = 0;
  std::string tenant_;
  std::shared_ptr<LeaseMonitor> monitor_;
  std::atomic<uint64_t> requests_ = 0;
  std::atomic<bool> closed_ = false;
};

}  // namespace barlease::internal
