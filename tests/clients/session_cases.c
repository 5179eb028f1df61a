#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "tests/clients/c_cases.h"

static void test_bad_session_arguments(void) {
  barlease_session_t* other = GARBAGE;
  REFUSED(barlease_connect(NULL, NULL), "barlease_connect: session is NULL");
  SAME(barlease_error_reason(), "BAD_REQUEST");
  REFUSED(barlease_connect(&(barlease_session_options_t){.reserved[7] = 1}, &other), "reserved");
  CHECK(other == NULL);
  REFUSED(barlease_connect(&(barlease_session_options_t){.reconnect_timeout = -1}, &other),
          "reconnect_timeout is -1 ns");
  const char* tenant = GARBAGE;
  REFUSED(barlease_session_tenant(NULL, &tenant), "session is NULL");
  CHECK(tenant == NULL);
  REFUSED(barlease_create_buffer(session, NULL, 1, NULL), "name is NULL");
  REFUSED(barlease_create_buffer(session, "x", 1, &(barlease_buffer_options_t){.reserved = {1}}),
          "reserved");
  REFUSED(barlease_register_buffer(session, "x", (barlease_device_pointer_t){1},
                                   &(barlease_buffer_options_t){.device = "host"}),
          "names a device");
  FAILS(barlease_delete_buffer(session, "x"), NOT_FOUND, "BUFFER_NOT_FOUND");
  REFUSED(barlease_grant(session, "adc", "drivers", 0), "access is 0");
  REFUSED(barlease_grant(session, "adc", "drivers", BARLEASE_ACCESS_EXCLUSIVE), "access is 3");
  REFUSED(barlease_withdraw_grant(session, "adc", NULL), "tenant is NULL");
  REFUSED(barlease_list_devices(session, NULL, NULL), "visit is NULL");
  REFUSED(barlease_watch(session, NULL, NULL, NULL), "visit is NULL");
  REFUSED(barlease_list_leases(session, NULL, 99, NULL, NULL), "state is 99");
  barlease_device_state_t state = BARLEASE_DEVICE_READY;
  REFUSED(barlease_drain_device(session, NULL, 0, &state), "device is NULL");
  CHECK(state == 0);
  FAILS(barlease_join_mps(session, "cuda:9", NULL), NOT_FOUND, "DEVICE_NOT_FOUND");
  SAME(barlease_status_name(99), "unknown");
  SAME(barlease_access_name(0), "unknown");
}

static void* fail_on_another_thread(void* unused) {
  SAME(barlease_error_message(), "");
  REFUSED(barlease_ping(NULL), "barlease_ping");
  return unused;
}

static void test_errors_by_thread(void) {
  FAILS(barlease_delete_buffer(session, "dac"), NOT_FOUND, "BUFFER_NOT_FOUND");
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, fail_on_another_thread, NULL) == 0);
  pthread_join(thread, NULL);
  OK(barlease_ping(session));
  SAME(barlease_error_reason(), "BUFFER_NOT_FOUND");
  CHECK(strstr(barlease_error_message(), "control/dac"));
}

static bool see_device(const barlease_device_info_t* info, void* seen) {
  SAME(barlease_device_state_name(info->state), "ready");
  if (info->kind == BARLEASE_DEVICE_CUDA) {
    SAME(info->name, "cuda:0");
    SAME(info->pci_address, "0000:17:00.0");
    CHECK(info->granule_bytes == 2 << 20 && info->memory_bytes == 128 << 20);
    CHECK(info->aperture->physical_address.value == UINT64_C(1) << 50);
  } else {
    SAME(barlease_device_kind_name(info->kind), "host");
    CHECK(info->aperture == NULL);
  }
  return ++*(int*)seen;
}

static bool see_tenant(const barlease_tenant_info_t* info, void* seen) {
  if (strcmp(info->name, "drivers") != 0) return true;
  CHECK(!info->admin && info->uid_count == 1 && info->uids[0] == geteuid());
  CHECK(info->device_count == 2 && info->peer_count == 0 && info->gid_count == 0);
  CHECK(strcmp(info->devices[0], info->devices[1]) != 0);
  for (size_t i = 0; i < info->quota_count; ++i) {
    const barlease_quota_info_t* quota = info->quotas[i];
    if (quota->resource == BARLEASE_RESOURCE_MEMORY) CHECK(quota->limit == UINT64_MAX);
    if (strcmp(barlease_resource_name(quota->resource), "leases") == 0)
      *(int*)seen = (int)quota->limit;
  }
  return true;
}

static bool see_buffer(const barlease_buffer_info_t* info, void* seen) {
  SAME(info->name, "control/adc");
  SAME(info->device, "cuda:0");
  CHECK(info->size_bytes == 65536 && info->footprint_bytes == 2 << 20 && !info->transient);
  CHECK(info->grant_count == 1 && info->grants[0]->access == BARLEASE_ACCESS_READ);
  SAME(info->grants[0]->tenant, "drivers");
  ++*(int*)seen;
  return false;
}

static void test_listings(void) {
  int devices = 0;
  int max_leases = 0;
  int buffers = 0;
  OK(barlease_list_devices(session, see_device, &devices));
  OK(barlease_list_tenants(session, see_tenant, &max_leases));
  OK(barlease_grant(session, "adc", "drivers", BARLEASE_ACCESS_READ));
  OK(barlease_get_buffer(session, "adc", see_buffer, &buffers));
  // It stops before "ram".
  OK(barlease_list_buffers(session, see_buffer, &buffers));
  CHECK(devices == 2 && max_leases == 7 && buffers == 2);
}

static bool see_meter(const barlease_meter_info_t* info, void* seen) {
  SAME(info->tenant, "control");
  SAME(info->name, "loop");
  CHECK(info->open_count == 1 && info->frames_written == 10 && info->frames_read == 20);
  CHECK(info->frames_dropped == 30 && info->missed_deadlines == 1 && info->latency_sum == 600);
  CHECK(info->latency_buckets[1]->upper_bound == 750 && info->latency_buckets[1]->count == 1);
  CHECK(info->latency_buckets[info->latency_bucket_count - 1]->upper_bound == BARLEASE_FOREVER);
  ++*(int*)seen;
  return true;
}

static void test_meter_listing(void) {
  barlease_meter_t* meter;
  int meters = 0;
  OK(barlease_meter_create(session, "loop", 500, &meter));
  OK(barlease_meter_count_written(meter, 10));
  OK(barlease_meter_count_read(meter, 20));
  OK(barlease_meter_count_dropped(meter, 30));
  OK(barlease_meter_record_latency(meter, 600));
  OK(barlease_list_meters(session, see_meter, &meters));
  CHECK(meters == 1);
  barlease_meter_free(meter);
}

static void test_session_end(void) {
  barlease_session_t* other;
  const char* tenant;
  OK(barlease_connect(
      &(barlease_session_options_t){.tenant = "drivers", .reconnect_timeout = BARLEASE_FOREVER},
      &other));
  OK(barlease_session_tenant(other, &tenant));
  SAME(tenant, "drivers");
  OK(barlease_create_buffer(other, "brief", 1, &(barlease_buffer_options_t){.transient = true}));
  barlease_lease_t* lease;
  OK(barlease_acquire(other, &(barlease_lease_spec_t){.buffer = "brief"}, 0, &lease));
  barlease_session_free(other);
  barlease_window_t window;
  OK(barlease_map(lease, &window));
  barlease_lease_free(lease);
  FAILS(barlease_delete_buffer(session, "drivers/brief"), NOT_FOUND, "BUFFER_NOT_FOUND");

  lease = hold("ram", 0, 1, NULL);
  OK(barlease_session_close(session));
  FAILS(barlease_lease_check(lease), LEASE_LOST, "LEASE_LOST");
}

static void start_changes(void* user) {
  (void)user;
  OK(barlease_release(hold("ram", 0, 1, NULL), NULL));
  OK(barlease_drain_device(session, "cuda:0", BARLEASE_DEFAULT_GRACE, NULL));
}

static bool see_event(const barlease_event_info_t* event, void* released) {
  if (event->lease != NULL && event->lease->end_cause == BARLEASE_END_RELEASED) {
    SAME(event->lease->buffer, "control/ram");
    *(bool*)released = true;
  }
  return event->device == NULL || event->device->state != BARLEASE_DEVICE_DRAINED;
}

static void test_watch_and_drain(void) {
  bool released = false;
  OK(barlease_delete_buffer(session, "adc"));
  OK(barlease_watch(session, see_event, start_changes, &released));
  CHECK(released);
  const barlease_buffer_options_t on_gpu = {.device = "cuda:0"};
  FAILS(barlease_create_buffer(session, "dac", 1, &on_gpu), UNAVAILABLE, "DEVICE_UNAVAILABLE");
  barlease_device_state_t state;
  OK(barlease_resume_device(session, "cuda:0", &state));
  CHECK(state == BARLEASE_DEVICE_READY);
  OK(barlease_create_buffer(session, "dac", 1, &on_gpu));
}

static void test_realtime(void) {
  barlease_realtime_result_t result;
  FAILS(barlease_pin_near(session, "cuda:9", 0, &result), NOT_FOUND, "DEVICE_NOT_FOUND");
  OK(barlease_pin_near(session, "host", 0, &result));
  cpu_set_t allowed;
  CHECK(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
  CHECK(result.granted && CPU_COUNT(&allowed) == 1 && CPU_ISSET(result.cpu, &allowed));
  OK(barlease_request_fifo(100, &result));
  CHECK(!result.granted && result.cpu == -1 && strstr(result.message, "choose 1 to 99"));
  OK(barlease_request_fifo(0, &result));
  CHECK(strstr(result.message, "priority 40"));
  CHECK(result.granted == ((sched_getscheduler(0) & ~SCHED_RESET_ON_FORK) == SCHED_FIFO));
  sched_setscheduler(0, SCHED_OTHER | SCHED_RESET_ON_FORK, &(struct sched_param){0});
  OK(barlease_lock_memory(&result));
  CHECK(strstr(result.message, result.granted ? "memory is locked" : "cannot lock"));
}

const test_case_t session_cases[] = {
    {"nonsense about sessions and buffers is refused", test_bad_session_arguments},
    {"each thread keeps its own last error", test_errors_by_thread},
    {"listings lend devices, tenants and buffers until told to stop", test_listings},
    {"a listing lends a meter's totals and buckets", test_meter_listing},
    {"a session lasts while a lease does, or until it is closed", test_session_end},
    {"a watch sees a release and a drain", test_watch_and_drain},
    {"the real-time calls say what they got", test_realtime},
    {0},
};
