// Sessions, buffers, listings, and the calls of owners and admins.

#pragma once

#include "barlease/c/base.h"
#include "barlease/c/info.h"

#ifdef __cplusplus
extern "C" {
#endif

// This process's standing with the broker. It outlasts a restart of the broker. Thread-safe.
//
// A forked child can use neither its parent's sessions nor, until it execs, new ones.
typedef struct barlease_session barlease_session_t;

typedef struct {
  // NULL: $BARLEASE_SOCKET, or else /run/barlease/broker.sock.
  const char* socket;
  // NULL: the first that this user is in.
  const char* tenant;
  // How long a call waits for a broker that has gone to come back. Zero: ten seconds.
  barlease_duration_t reconnect_timeout;
  // Do not join an MPS service before the process's first GPU view.
  bool no_mps;
  // Told of what will work badly, of a lost lease that has no `on_lost`, and of leases that a
  // restarted broker has lost. NULL: it goes to standard error. It gets one call at a time, and
  // those for a loss come on a thread of the library's, which the session's end waits for.
  void (*on_warning)(const char* warning, void* user);
  void* user;
  uint64_t reserved[8];
} barlease_session_options_t;

// `options` may be NULL. BARLEASE_ERROR_UNAVAILABLE comes at once if there is no broker, and after
// 20 s if it is stopped.
BARLEASE_API barlease_status_t barlease_connect(const barlease_session_options_t* options,
                                                barlease_session_t** session);

// Frees the handle, which no other thread may be using. The session ends once all that was made
// from it is freed too.
BARLEASE_API void barlease_session_free(barlease_session_t* session);

// Ends the session now. Its leases are lost, and quarantined until they are released.
BARLEASE_API barlease_status_t barlease_session_close(barlease_session_t* session);

// The name is valid as long as the handle is.
BARLEASE_API barlease_status_t barlease_session_tenant(const barlease_session_t* session,
                                                       const char** tenant);

// One empty call.
BARLEASE_API barlease_status_t barlease_ping(barlease_session_t* session);

// Puts this process's kernels under the MPS service of a GPU (NULL: the first), which is then the
// only one that it sees. Call it before anything starts CUDA; only the first call in a process
// counts. If CUDA_VISIBLE_DEVICES is set, the GPU must be among those that it names. `joined`,
// which may be NULL, says whether there is a service, and CUDA is pointed at it.
BARLEASE_API barlease_status_t barlease_join_mps(barlease_session_t* session, const char* device,
                                                 bool* joined);

typedef struct {
  // A name like "host" or "pci:0000:3b:00.0/2", or a GPU's PCI address or UUID. NULL: the tenant's
  // first GPU, or `host` if it has none.
  const char* device;
  // Delete the buffer when this session ends.
  bool transient;
  // For barlease_register_buffer: how many bytes are meant. Memory from cudaMalloc needs it, and
  // must be whole pages. An allocation of cuMemCreate's must have just so many. Zero: the call
  // fails if another allocation follows that at once in the same reserved address range.
  uint64_t allocation_size;
  // For barlease_register_buffer: called once, maybe on a thread of the library's, when the memory
  // may be freed. That is when the buffer and its quarantines have ended, or the call has failed.
  // With it, any memory is taken as cudaMalloc's.
  void (*on_unused)(void* user);
  void* user;
  uint64_t reserved[5];
} barlease_buffer_options_t;

// The buffer reads as zeros. `options` may be NULL.
BARLEASE_API barlease_status_t barlease_create_buffer(barlease_session_t* session, const char* name,
                                                      uint64_t size,
                                                      const barlease_buffer_options_t* options);

// Makes a buffer of the caller's own GPU memory, with its bytes as they are. Memory from cudaMalloc
// becomes a dma-buf, and must not be freed while the buffer or a quarantine on it lasts. The
// caller's pointer is outside the leases, so it should write only where it holds one. `options` may
// be NULL, and names no device.
BARLEASE_API barlease_status_t barlease_register_buffer(barlease_session_t* session,
                                                        const char* name,
                                                        barlease_device_pointer_t memory,
                                                        const barlease_buffer_options_t* options);

// Makes a buffer of any driver's dma-buf, with its bytes as they are. `fd` stays the caller's.
BARLEASE_API barlease_status_t barlease_register_dma_buf(barlease_session_t* session,
                                                         const char* name, int fd, bool transient);

// Refused while the buffer has a lease that is not quarantined.
BARLEASE_API barlease_status_t barlease_delete_buffer(barlease_session_t* session,
                                                      const char* name);

// Lets `tenant` lease the buffer for BARLEASE_ACCESS_READ, or for BARLEASE_ACCESS_WRITE too.
BARLEASE_API barlease_status_t barlease_grant(barlease_session_t* session, const char* buffer,
                                              const char* tenant, barlease_access_t access);
// It also revokes that tenant's leases on the buffer.
BARLEASE_API barlease_status_t barlease_withdraw_grant(barlease_session_t* session,
                                                       const char* buffer, const char* tenant);

// Calls `visit` once, if there is such a buffer.
BARLEASE_API barlease_status_t barlease_get_buffer(barlease_session_t* session, const char* name,
                                                   barlease_buffer_visitor_t visit, void* user);

// These call `visit` for each that the tenant may see, or fail before the first.
BARLEASE_API barlease_status_t barlease_list_devices(barlease_session_t* session,
                                                     barlease_device_visitor_t visit, void* user);
BARLEASE_API barlease_status_t barlease_list_tenants(barlease_session_t* session,
                                                     barlease_tenant_visitor_t visit, void* user);
BARLEASE_API barlease_status_t barlease_list_meters(barlease_session_t* session,
                                                    barlease_meter_visitor_t visit, void* user);
BARLEASE_API barlease_status_t barlease_list_buffers(barlease_session_t* session,
                                                     barlease_buffer_visitor_t visit, void* user);
// Only those on `buffer`, unless it is NULL, and in `state`, unless it is BARLEASE_LEASE_ANY.
BARLEASE_API barlease_status_t barlease_list_leases(barlease_session_t* session, const char* buffer,
                                                    barlease_lease_state_t state,
                                                    barlease_lease_visitor_t visit, void* user);

// Calls `visit` for each change that the tenant may see, until it returns false. `on_start`, which
// may be NULL, is called whenever the watch begins: at first, and after a reconnection, which may
// hide events.
BARLEASE_API barlease_status_t barlease_watch(barlease_session_t* session,
                                              barlease_event_visitor_t visit,
                                              void (*on_start)(void* user), void* user);

// As a grace period: that of the broker's config.
#define BARLEASE_DEFAULT_GRACE INT64_MIN

// For the buffer's owner or an admin. `state` may be NULL.
BARLEASE_API barlease_status_t barlease_revoke(barlease_session_t* session, uint64_t lease_id,
                                               barlease_duration_t grace_period,
                                               barlease_lease_state_t* state);

// For admins. Frees the range with no proof that access to it has stopped.
BARLEASE_API barlease_status_t barlease_clear_quarantine(barlease_session_t* session,
                                                         uint64_t lease_id);
// For admins. Revokes the device's leases, deletes its buffers, and closes it until it is resumed.
// `state` may be NULL.
BARLEASE_API barlease_status_t barlease_drain_device(barlease_session_t* session,
                                                     const char* device,
                                                     barlease_duration_t grace_period,
                                                     barlease_device_state_t* state);
// For admins. `state` may be NULL.
BARLEASE_API barlease_status_t barlease_resume_device(barlease_session_t* session,
                                                      const char* device,
                                                      barlease_device_state_t* state);

#ifdef __cplusplus
}
#endif
