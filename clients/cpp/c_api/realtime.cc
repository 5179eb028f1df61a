#include "barlease/realtime.h"

#include <cstdio>

#include "clients/cpp/c_api/handles.h"

namespace barlease::c {
namespace {

void Report(const RealtimeResult& in, barlease_realtime_result_t& out) {
  out.granted = in.granted;
  out.cpu = in.cpu;
  std::snprintf(out.message, sizeof out.message, "%s", in.message.c_str());
}

DeviceInfo FindDevice(const Session& session, const std::string& name) {
  std::string names;
  for (const DeviceInfo& device : session.Devices()) {
    if (device.name == name) return device;
    names += " " + device.name;
  }
  throw NotFoundError(Reason::kDeviceNotFound,
                      "there is no device named \"" + name + "\"; give one of:" + names);
}

}  // namespace
}  // namespace barlease::c

namespace c = barlease::c;

barlease_status_t barlease_pin_near(barlease_session_t* session, const char* device, size_t index,
                                    barlease_realtime_result_t* result) {
  return c::Call([&] {
    auto& out = c::Out(result, "result");
    c::Report(barlease::PinNear(c::FindDevice(c::SessionOf(session), c::NotNull(device, "device")),
                                index),
              out);
  });
}

barlease_status_t barlease_lock_memory(barlease_realtime_result_t* result) {
  return c::Call([&] {
    auto& out = c::Out(result, "result");
    c::Report(barlease::LockMemory(), out);
  });
}

barlease_status_t barlease_request_fifo(int priority, barlease_realtime_result_t* result) {
  return c::Call([&] {
    auto& out = c::Out(result, "result");
    c::Report(priority == 0 ? barlease::RequestFifo() : barlease::RequestFifo(priority), out);
  });
}
