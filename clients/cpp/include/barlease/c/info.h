// What the broker reports. proto/barlease/v1/resources.proto describes each field.
//
// The library owns every *_info_t and lends it by pointer, as later releases add fields at the end.
// A string in one is never NULL: it is "" where there is nothing to say.

#pragma once

#include "barlease/c/base.h"

#ifdef __cplusplus
extern "C" {
#endif

// Lower-case words: "write", "holder_exited". For any other value, "unknown".
BARLEASE_API const char* barlease_access_name(barlease_access_t value);
BARLEASE_API const char* barlease_enforcement_name(barlease_enforcement_t value);
BARLEASE_API const char* barlease_lease_state_name(barlease_lease_state_t value);
BARLEASE_API const char* barlease_end_cause_name(barlease_end_cause_t value);
BARLEASE_API const char* barlease_device_kind_name(barlease_device_kind_t value);
BARLEASE_API const char* barlease_device_state_name(barlease_device_state_t value);
BARLEASE_API const char* barlease_resource_name(barlease_resource_t value);

typedef struct {
  barlease_physical_address_t physical_address;
  uint64_t size_bytes;
  uint64_t used_bytes;
  uint64_t leased_bytes;
  uint64_t page_bytes;
} barlease_aperture_info_t;

typedef struct {
  const char* name;
  barlease_device_kind_t kind;
  barlease_device_state_t state;
  const char* problem;
  const char* description;
  const char* uuid;
  const char* pci_address;
  uint64_t granule_bytes;
  uint64_t memory_bytes;
  uint64_t memory_used_bytes;
  // NULL if it has none.
  const barlease_aperture_info_t* aperture;
  // Empty unless the GPU's MPS service runs.
  const char* mps_pipe_directory;
} barlease_device_info_t;

typedef struct {
  const char* tenant;
  barlease_access_t access;
} barlease_grant_info_t;

typedef struct {
  // "optics/adc".
  const char* name;
  const char* device;
  uint64_t size_bytes;
  uint64_t footprint_bytes;
  bool transient;
  bool deleted;
  uint32_t lease_count;
  const barlease_grant_info_t* const* grants;
  size_t grant_count;
} barlease_buffer_info_t;

typedef struct {
  uint64_t id;
  uint64_t fencing_number;
  const char* buffer;
  const char* device;
  uint64_t offset;
  uint64_t length;
  barlease_access_t access;
  barlease_lease_state_t state;
  barlease_end_cause_t end_cause;
  // Of barlease_proof_t.
  uint32_t awaited_proofs;
  const char* tenant;
  int32_t pid;
  uint32_t uid;
  // Each is BARLEASE_ENFORCEMENT_NONE if there is no such view.
  barlease_enforcement_t cpu_view;
  barlease_enforcement_t gpu_view;
  barlease_enforcement_t peer_view;
  barlease_enforcement_t dma_buf_view;
  barlease_duration_t state_age;
  // Each is BARLEASE_FOREVER if there is no limit.
  barlease_duration_t time_to_live;
  barlease_duration_t time_left;
  const char* peer;
  // Why the peer view is not revocable.
  const char* why_quarantine;
  bool resident_loop;
} barlease_lease_info_t;

typedef struct {
  barlease_resource_t resource;
  const char* device;
  uint64_t used;
  // UINT64_MAX if there is none.
  uint64_t limit;
} barlease_quota_info_t;

typedef struct {
  const char* name;
  bool admin;
  bool physical_addresses;
  const uint32_t* uids;
  size_t uid_count;
  const uint32_t* gids;
  size_t gid_count;
  const char* const* devices;
  size_t device_count;
  const barlease_quota_info_t* const* quotas;
  size_t quota_count;
  const char* const* peers;
  size_t peer_count;
} barlease_tenant_info_t;

typedef struct {
  // BARLEASE_FOREVER for the last.
  barlease_duration_t upper_bound;
  // Of this bucket alone.
  uint64_t count;
} barlease_latency_bucket_info_t;

typedef struct {
  const char* tenant;
  const char* name;
  uint32_t open_count;
  uint64_t frames_written;
  uint64_t frames_read;
  uint64_t frames_dropped;
  uint64_t missed_deadlines;
  barlease_duration_t latency_sum;
  const barlease_latency_bucket_info_t* const* latency_buckets;
  size_t latency_bucket_count;
} barlease_meter_info_t;

// What has changed. At most one is set; a later release may report other things.
typedef struct {
  const barlease_lease_info_t* lease;
  const barlease_device_info_t* device;
} barlease_event_info_t;

// Each is called on the caller's thread, and returns whether to go on. `info`, and all that it
// points to, is valid until then. They may call the library.
typedef bool (*barlease_device_visitor_t)(const barlease_device_info_t* info, void* user);
typedef bool (*barlease_buffer_visitor_t)(const barlease_buffer_info_t* info, void* user);
typedef bool (*barlease_lease_visitor_t)(const barlease_lease_info_t* info, void* user);
typedef bool (*barlease_tenant_visitor_t)(const barlease_tenant_info_t* info, void* user);
typedef bool (*barlease_meter_visitor_t)(const barlease_meter_info_t* info, void* user);
typedef bool (*barlease_event_visitor_t)(const barlease_event_info_t* info, void* user);

#ifdef __cplusplus
}
#endif
