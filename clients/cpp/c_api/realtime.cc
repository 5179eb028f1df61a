#include "barlease/realtime.h"

#include <cstdio>

#include "clients/cpp/c_api/handles.h"

namespace barlease::c {
namespace {

barlease_realtime_result_t ResultOf(const RealtimeResult& in) {
  barlease_realtime_result_t out{.granted = in.granted, .cpu = in.cpu};
  std::snprintf(out.message, sizeof out.message, "%s", in.message.c_str());
  return out;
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

barlease_status_t barlease_pin_near(barlease_session_t* session, const char* device, size_t index,
                                    barlease_realtime_result_t* result) {
  return c::CallInto(result, "result", [&] {
    return c::ResultOf(barlease::PinNear(
        c::FindDevice(c::SessionOf(session), c::NotNull(device, "device")), index));
  });
}

barlease_status_t barlease_lock_memory(barlease_realtime_result_t* result) {
  return c::CallInto(result, "result", [&] { return c::ResultOf(barlease::LockMemory()); });
}

barlease_status_t barlease_request_fifo(int priority, barlease_realtime_result_t* result) {
  return c::CallInto(result, "result", [&] {
    return c::ResultOf(priority == 0 ? barlease::RequestFifo() : barlease::RequestFifo(priority));
  });
}
