#include "clients/cpp/c_api/handles.h"

namespace barlease::c {
namespace {

SessionOptions ReadSessionOptions(const barlease_session_options_t& in) {
  SessionOptions out{
      .socket = OrEmpty(in.socket), .tenant = OrEmpty(in.tenant), .join_mps = !in.no_mps};
  if (const auto timeout = OptionalDuration(in.reconnect_timeout, "reconnect_timeout")) {
    // BARLEASE_FOREVER would overflow a deadline.
    out.reconnect_timeout = std::min<Duration>(*timeout, std::chrono::years(1));
  }
  if (in.on_warning != nullptr) {
    out.on_warning = [call = in.on_warning, user = in.user](const std::string& warning) {
      call(warning.c_str(), user);
    };
  }
  return out;
}

std::optional<Duration> Grace(barlease_duration_t grace_period) {
  if (grace_period == BARLEASE_DEFAULT_GRACE) return std::nullopt;
  return Duration(grace_period);
}

}  // namespace
}  // namespace barlease::c

barlease_status_t barlease_connect(const barlease_session_options_t* options,
                                   barlease_session_t** session) {
  return c::CallInto(session, "session", [&] {
    return new barlease_session{
        barlease::Session(c::ReadSessionOptions(c::Options(options, "options")))};
  });
}

void barlease_session_free(barlease_session_t* session) { delete session; }

barlease_status_t barlease_session_close(barlease_session_t* session) {
  return c::Call([&] { c::SessionOf(session).Close(); });
}

barlease_status_t barlease_session_tenant(const barlease_session_t* session, const char** tenant) {
  return c::CallInto(tenant, "tenant", [&] { return c::SessionOf(session).tenant().c_str(); });
}

barlease_status_t barlease_ping(barlease_session_t* session) {
  return c::Call([&] { c::SessionOf(session).Ping(); });
}

barlease_status_t barlease_join_mps(barlease_session_t* session, const char* device, bool* joined) {
  return c::CallIntoOptional(joined,
                             [&] { return c::SessionOf(session).JoinMps(c::OrEmpty(device)); });
}

barlease_status_t barlease_create_buffer(barlease_session_t* session, const char* name,
                                         uint64_t size, const barlease_buffer_options_t* options) {
  return c::Call([&] {
    const auto& in = c::Options(options, "options");
    if (in.allocation_size != 0 || in.on_unused != nullptr)
      c::Refuse(
          "options has an allocation_size or an on_unused; leave it zero, as it is for registered "
          "memory");
    c::SessionOf(session).CreateBuffer(
        c::NotNull(name, "name"), size,
        {.device = c::OrEmpty(in.device), .transient = in.transient});
  });
}

barlease_status_t barlease_register_buffer(barlease_session_t* session, const char* name,
                                           barlease_device_pointer_t memory,
                                           const barlease_buffer_options_t* options) {
  return c::Call([&] {
    const auto& in = c::Options(options, "options");
    barlease::RegisterOptions how{.transient = in.transient};
    // The pointer is only there to make it an owner.
    if (in.on_unused != nullptr)
      how.owner = {&how, [call = in.on_unused, user = in.user](void*) { call(user); }};
    if (in.device != nullptr)
      c::Refuse("options names a device; leave it NULL, as the memory is on one already");
    if (in.allocation_size != 0) how.size = in.allocation_size;
    c::SessionOf(session).RegisterBuffer(c::NotNull(name, "name"), {memory.value}, how);
  });
}

barlease_status_t barlease_register_dma_buf(barlease_session_t* session, const char* name, int fd,
                                            bool transient) {
  return c::Call(
      [&] { c::SessionOf(session).RegisterDmaBuf(c::NotNull(name, "name"), fd, transient); });
}

barlease_status_t barlease_delete_buffer(barlease_session_t* session, const char* name) {
  return c::Call([&] { c::SessionOf(session).DeleteBuffer(c::NotNull(name, "name")); });
}

barlease_status_t barlease_grant(barlease_session_t* session, const char* buffer,
                                 const char* tenant, barlease_access_t access) {
  using barlease::Access;
  return c::Call([&] {
    const Access granted = c::Convert(access, {Access::kRead, Access::kWrite}, "access",
                                      "BARLEASE_ACCESS_READ or BARLEASE_ACCESS_WRITE");
    c::SessionOf(session).SetGrant(c::NotNull(buffer, "buffer"), c::NotNull(tenant, "tenant"),
                                   granted);
  });
}

barlease_status_t barlease_withdraw_grant(barlease_session_t* session, const char* buffer,
                                          const char* tenant) {
  return c::Call([&] {
    c::SessionOf(session).SetGrant(c::NotNull(buffer, "buffer"), c::NotNull(tenant, "tenant"),
                                   std::nullopt);
  });
}

barlease_status_t barlease_revoke(barlease_session_t* session, uint64_t lease_id,
                                  barlease_duration_t grace_period, barlease_lease_state_t* state) {
  return c::CallIntoOptional(state, [&] {
    return ToC(c::SessionOf(session).Revoke(lease_id, c::Grace(grace_period)).state);
  });
}

barlease_status_t barlease_clear_quarantine(barlease_session_t* session, uint64_t lease_id) {
  return c::Call([&] { c::SessionOf(session).ClearQuarantine(lease_id); });
}

barlease_status_t barlease_drain_device(barlease_session_t* session, const char* device,
                                        barlease_duration_t grace_period,
                                        barlease_device_state_t* state) {
  return c::CallIntoOptional(state, [&] {
    return ToC(c::SessionOf(session)
                   .DrainDevice(c::NotNull(device, "device"), c::Grace(grace_period))
                   .state);
  });
}

barlease_status_t barlease_resume_device(barlease_session_t* session, const char* device,
                                         barlease_device_state_t* state) {
  return c::CallIntoOptional(state, [&] {
    return ToC(c::SessionOf(session).ResumeDevice(c::NotNull(device, "device")).state);
  });
}
