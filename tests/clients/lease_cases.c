#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include "tests/clients/c_cases.h"

static const barlease_lease_info_t* info_of(barlease_lease_t* lease) {
  const barlease_lease_info_t* info;
  OK(barlease_lease_info(lease, &info));
  return info;
}

static void test_three_calls(void) {
  barlease_window_t window;
  barlease_lease_t* lease = hold("adc", 4100, 100, NULL);
  CHECK(info_of(lease)->cpu_view == BARLEASE_ENFORCEMENT_NONE);
  OK(barlease_map(lease, &window));
  CHECK(window.size == 100 && window.writable && window.write_combined);
  SAME(barlease_enforcement_name(info_of(lease)->cpu_view), "quarantine");
  const size_t before_first_write = allocations();
  OK(barlease_window_write(&window, 94, "hello", 6));
  OK(barlease_window_flush(&window));
  CHECK(allocations() == before_first_write);

  barlease_extent_t first;
  barlease_extent_t later;
  OK(barlease_physical_address(lease, 0, &first));
  CHECK(first.address.value >> 50 == 1 && first.address.value % 65536 == 4100 &&
        first.length == 100);
  OK(barlease_unmap(lease));
  CHECK(info_of(lease)->cpu_view == BARLEASE_ENFORCEMENT_NONE);
  OK(barlease_physical_address(lease, 99, &later));
  CHECK(later.address.value == first.address.value + 99 && later.length == 1);
  OK(barlease_map(lease, &window));
  SAME((const char*)window.data + 94, "hello");

  OK(barlease_release(lease, NULL));
  FAILS(barlease_map(lease, &window), LEASE_LOST, "LEASE_LOST");
  CHECK(window.data == NULL && window.size == 0);
}

static void test_default_spec(void) {
  barlease_lease_t* lease;
  OK(barlease_acquire(session, &(barlease_lease_spec_t){.buffer = "ram", .offset = 6}, 0, &lease));
  const barlease_lease_info_t* info = info_of(lease);
  CHECK(info->offset == 6 && info->length == 65530 && info->access == BARLEASE_ACCESS_READ);
  CHECK(info->pid == getpid() && info->uid == geteuid() && info->time_to_live == BARLEASE_FOREVER);
  SAME(info->buffer, "control/ram");
  SAME(info->device, "host");
  SAME(info->tenant, "control");
  SAME(info->peer, "");
  CHECK(barlease_lease_state(lease) == BARLEASE_LEASE_ACTIVE);
  barlease_lease_free(lease);
}

static barlease_status_t try_spec(barlease_lease_spec_t spec) {
  barlease_lease_t* lease = GARBAGE;
  spec.buffer = "adc";
  const barlease_status_t status = barlease_acquire(session, &spec, 0, &lease);
  CHECK(lease == NULL && count_leases(BARLEASE_LEASE_ANY) == 0);
  return status;
}
#define TRY_SPEC(...) try_spec((barlease_lease_spec_t){__VA_ARGS__})

static void test_bad_specs(void) {
  barlease_lease_t* lease;
  REFUSED(barlease_acquire(session, NULL, 0, &lease), "spec is NULL");
  REFUSED(barlease_acquire(session, &(barlease_lease_spec_t){0}, 0, &lease), "buffer is NULL");
  REFUSED(barlease_acquire(session, &(barlease_lease_spec_t){.buffer = "adc"}, 0, NULL),
          "lease is NULL");
  REFUSED(barlease_acquire(session, &(barlease_lease_spec_t){.buffer = "adc"}, -1, &lease), "wait");
  REFUSED(TRY_SPEC(.access = 4), "access is 4");
  REFUSED(TRY_SPEC(.views = 16), "views is 16");
  REFUSED(TRY_SPEC(.window_alignment = 3), "give a power of two");
  REFUSED(TRY_SPEC(.bus_address = {4096}), "need a vfio_container");
  REFUSED(TRY_SPEC(.bus_range = {{4096}, 0}), "has no length");
  REFUSED(TRY_SPEC(.vfio_group = -1), "vfio_group is -1");
  REFUSED(TRY_SPEC(.reserved[2] = 1), "the spec has reserved");
  REFUSED(TRY_SPEC(.dma_limits.reserved[0] = 1), "dma_limits has reserved");
  REFUSED(TRY_SPEC(.time_to_live = -5), "time_to_live is -5 ns");
  REFUSED(TRY_SPEC(.gpu_ordinal = 1), "has_gpu_ordinal");
  REFUSED(TRY_SPEC(.vfio_container = -1), "vfio_container is -1");
  REFUSED(TRY_SPEC(.vfio_container = 999), "no open descriptor");
  REFUSED(TRY_SPEC(.peer = "nowhere"), "nowhere");
  REFUSED(TRY_SPEC(.offset = 1, .length = UINT64_MAX), "overflows");
  FAILS(TRY_SPEC(.views = BARLEASE_VIEW_CPU, .require_revocable = true), UNSUPPORTED,
        "VIEW_UNSUPPORTED");
}

static void test_extents(void) {
  barlease_lease_t* lease = hold("adc", 0, 10000, NULL);
  const barlease_extent_t* extents;
  size_t count;
  barlease_dma_limits_t limits = {.max_extent_bytes = 4096};
  OK(barlease_physical_extents(lease, &limits, &extents, &count));
  CHECK(count == 3 && extents[0].length == 4096 && extents[2].length == 10000 - 8192);
  CHECK(extents[2].address.value == extents[0].address.value + 8192);
  limits.max_extents = 2;
  FAILS(barlease_physical_extents(lease, &limits, &extents, &count), UNSUPPORTED,
        "DMA_LIMITS_UNMET");
  CHECK(extents == NULL && count == 0);
  FAILS(barlease_physical_extents(lease, &(barlease_dma_limits_t){.address_mask = UINT32_MAX},
                                  &extents, &count),
        UNSUPPORTED, "DMA_LIMITS_UNMET");
  OK(barlease_physical_extents(lease, NULL, &extents, &count));
  CHECK(count == 1 && extents[0].length == 10000);

  const barlease_bus_extent_t* bus = GARBAGE;
  REFUSED(barlease_bus_extents(lease, &bus, &count), "peer");
  CHECK(bus == NULL && count == 0);
}

static bool see_quarantine(const barlease_lease_info_t* info, void* id) {
  CHECK(info->awaited_proofs == BARLEASE_PROOF_DEVICE_STOPPED);
  SAME(barlease_end_cause_name(info->end_cause), "abandoned");
  *(uint64_t*)id = info->id;
  return true;
}

static void test_free_is_not_release(void) {
  const barlease_lease_spec_t spec = {
      .buffer = "adc", .length = 8, .access = BARLEASE_ACCESS_WRITE};
  barlease_lease_t* lease;
  barlease_extent_t extent;
  OK(barlease_acquire(session, &spec, 0, &lease));
  FAILS(barlease_physical_address(lease, 8, &extent), INVALID_ARGUMENT, "RANGE_PAST_END");
  REFUSED(barlease_physical_address(lease, 0, NULL), "extent is NULL");
  barlease_lease_free(lease);
  // Those calls gave out no address.
  CHECK(count_leases(BARLEASE_LEASE_ANY) == 0);

  OK(barlease_acquire(session, &spec, 0, &lease));
  OK(barlease_physical_address(lease, 0, &extent));
  barlease_lease_free(lease);
  CHECK(count_leases(BARLEASE_LEASE_QUARANTINED) == 1 && count_leases(BARLEASE_LEASE_ACTIVE) == 0);
  uint64_t id = 0;
  OK(barlease_list_leases(session, "ram", BARLEASE_LEASE_ANY, see_quarantine, &id));
  CHECK(id == 0);
  OK(barlease_list_leases(session, "adc", BARLEASE_LEASE_ANY, see_quarantine, &id));
  OK(barlease_clear_quarantine(session, id));
  CHECK(count_leases(BARLEASE_LEASE_ANY) == 0);
}

static void test_all_or_none(void) {
  barlease_lease_t* obstacle = hold("ram", 0, 1, NULL);
  const barlease_lease_spec_t specs[] = {{.buffer = "adc"},
                                         {.buffer = "ram", .access = BARLEASE_ACCESS_EXCLUSIVE}};
  barlease_lease_t* leases[] = {GARBAGE, GARBAGE};
  FAILS(barlease_acquire_all(session, specs, 2, 0, leases), CONFLICT, "RANGE_CONFLICT");
  CHECK(leases[0] == NULL && leases[1] == NULL && count_leases(BARLEASE_LEASE_ANY) == 1);
  REFUSED(barlease_acquire_all(session, specs, 0, 0, leases), "count is 0");
  REFUSED(barlease_acquire_all(session, specs, SIZE_MAX, 0, leases), "count is");
  OK(barlease_release(obstacle, NULL));
  OK(barlease_acquire_all(session, specs, 2, BARLEASE_FOREVER, leases));
  SAME(info_of(leases[0])->buffer, "control/adc");
  CHECK(info_of(leases[1])->access == BARLEASE_ACCESS_EXCLUSIVE);
  barlease_lease_free(leases[0]);
  barlease_lease_free(leases[1]);
}

typedef struct {
  barlease_lease_t* lease;
  sem_t done;
} holder_t;

static void release_when_lost(const barlease_lease_info_t* info, void* user) {
  holder_t* holder = user;
  CHECK(info->time_left > BARLEASE_SECONDS(60) && info->time_left <= BARLEASE_SECONDS(600));
  OK(barlease_release(holder->lease, NULL));
  barlease_lease_free(holder->lease);
  sem_post(&holder->done);
}

static void test_release_from_callback(void) {
  holder_t holder;
  sem_init(&holder.done, 0, 0);
  const barlease_lease_spec_t spec = {
      .buffer = "ram", .on_lost = release_when_lost, .user = &holder};
  OK(barlease_acquire(session, &spec, 0, &holder.lease));
  barlease_lease_state_t state;
  OK(barlease_revoke(session, info_of(holder.lease)->id, BARLEASE_SECONDS(600), &state));
  CHECK(state == BARLEASE_LEASE_REVOKING);
  sem_wait(&holder.done);
  CHECK(count_leases(BARLEASE_LEASE_ANY) == 0);
}

typedef struct {
  barlease_lease_t* leases[2];
  pthread_barrier_t both_told;
  pthread_mutex_t mutex;
  sem_t done;
} pair_t;

static void release_both(const barlease_lease_info_t* info, void* user) {
  (void)info;
  pair_t* pair = user;
  pthread_barrier_wait(&pair->both_told);
  pthread_mutex_lock(&pair->mutex);
  for (int i = 0; i < 2; ++i) OK(barlease_release(pair->leases[i], NULL));
  pthread_mutex_unlock(&pair->mutex);
  sem_post(&pair->done);
}

static void test_callbacks_release_both(void) {
  pair_t pair = {.mutex = PTHREAD_MUTEX_INITIALIZER};
  pthread_barrier_init(&pair.both_told, NULL, 2);
  sem_init(&pair.done, 0, 0);
  const barlease_lease_spec_t spec = {.buffer = "ram", .on_lost = release_both, .user = &pair};
  for (int i = 0; i < 2; ++i) OK(barlease_acquire(session, &spec, 0, &pair.leases[i]));
  for (int i = 0; i < 2; ++i)
    OK(barlease_revoke(session, info_of(pair.leases[i])->id, BARLEASE_SECONDS(600), NULL));
  for (int i = 0; i < 2; ++i) sem_wait(&pair.done);
  CHECK(count_leases(BARLEASE_LEASE_ANY) == 0);
  for (int i = 0; i < 2; ++i) barlease_lease_free(pair.leases[i]);
}

typedef struct {
  barlease_lease_t* lease;
  pthread_barrier_t start;
} race_t;

static void* race_to_release(void* user) {
  race_t* race = user;
  barlease_lease_state_t state;
  pthread_barrier_wait(&race->start);
  OK(barlease_release(race->lease, &state));
  CHECK(state == BARLEASE_LEASE_ENDED);
  return NULL;
}

static void* race_to_use(void* user) {
  race_t* race = user;
  barlease_window_t window;
  barlease_status_t status = BARLEASE_OK;
  pthread_barrier_wait(&race->start);
  while (status == BARLEASE_OK) {
    SAME(info_of(race->lease)->buffer, "control/adc");
    OK(barlease_unmap(race->lease));
    status = barlease_map(race->lease, &window);
  }
  CHECK(status == BARLEASE_ERROR_LEASE_LOST);
  return NULL;
}

static void test_calls_beside_release(void) {
  void* (*const racers[])(void*) = {race_to_use, race_to_release, race_to_release};
  const barlease_lease_spec_t spec = {
      .buffer = "adc", .access = BARLEASE_ACCESS_WRITE, .views = BARLEASE_VIEW_CPU};
  race_t race;
  pthread_t threads[3];
  pthread_barrier_init(&race.start, NULL, 3);
  for (int round = 0; round < 200; ++round) {
    OK(barlease_acquire(session, &spec, 0, &race.lease));
    for (int i = 0; i < 3; ++i) CHECK(pthread_create(&threads[i], NULL, racers[i], &race) == 0);
    for (int i = 0; i < 3; ++i) pthread_join(threads[i], NULL);
    barlease_lease_free(race.lease);
  }
  CHECK(count_leases(BARLEASE_LEASE_ANY) == 0);
}

static void test_dma_buf(void) {
  barlease_dma_buf_view_t view;
  FAILS(barlease_map_dma_buf(hold("ram", 0, 1, NULL), &view), UNSUPPORTED, "VIEW_UNSUPPORTED");
  CHECK(view.fd == -1);
  barlease_lease_t* lease = hold("adc", 100, 50, NULL);
  OK(barlease_map_dma_buf(lease, &view));
  CHECK(fcntl(view.fd, F_GETFD) >= 0 && view.offset == 100 && view.length == 50);
  CHECK(info_of(lease)->dma_buf_view == BARLEASE_ENFORCEMENT_QUARANTINE);
  REFUSED(barlease_unmap_view(lease, BARLEASE_VIEW_CPU | BARLEASE_VIEW_GPU), "view is 3");
  OK(barlease_unmap_view(lease, BARLEASE_VIEW_DMA_BUF));
  CHECK(info_of(lease)->dma_buf_view == BARLEASE_ENFORCEMENT_NONE);
}

// The mock's device pointers are ordinary ones.
static void test_gpu_view(void) {
  barlease_window_t window;
  barlease_gpu_view_t view;
  barlease_lease_t* lease = hold("adc", 4100, 50, &window);
  OK(barlease_map_gpu(lease, &view));
  CHECK(view.length == 50 && view.ordinal == 0 && !view.peer_writes_ordered);
  CHECK(info_of(lease)->gpu_view == BARLEASE_ENFORCEMENT_QUARANTINE);
  OK(barlease_window_write(&window, 0, "hello", 6));
  SAME((const char*)view.pointer.value, "hello");  // NOLINT(performance-no-int-to-ptr)

  barlease_copier_t* copier;
  barlease_copy_t* copy;
  barlease_engine_t engine;
  const barlease_crossovers_t only_dma = {0};
  OK(barlease_copier_create(session, lease, &(barlease_copier_options_t){.crossovers = &only_dma},
                            &copier));
  OK(barlease_copier_start_write(copier, 0, "J", 1, BARLEASE_ENGINE_AUTO, &copy));
  OK(barlease_copy_engine(copy, &engine));
  OK(barlease_copy_wait(copy));
  CHECK(engine == BARLEASE_ENGINE_DMA);
  SAME(window.data, "Jello");
  barlease_copy_free(copy);
  barlease_copier_free(copier);
  OK(barlease_unmap_view(lease, BARLEASE_VIEW_GPU));
  CHECK(info_of(lease)->gpu_view == BARLEASE_ENFORCEMENT_NONE);
  OK(barlease_release(lease, NULL));

  REFUSED(TRY_SPEC(.views = BARLEASE_VIEW_GPU, .has_gpu_ordinal = true, .gpu_ordinal = 5),
          "gpu_ordinal is 5");
  const barlease_device_pointer_t not_exportable = {0x1234};
  FAILS(barlease_register_buffer(session, "own", not_exportable, NULL), UNSUPPORTED,
        "VIEW_UNSUPPORTED");
  CHECK(strstr(barlease_error_message(), "at 0x1234"));
}

static void test_capture(void) {
  const barlease_lease_spec_t spec = {
      .buffer = "ram", .access = BARLEASE_ACCESS_WRITE, .views = BARLEASE_VIEW_GPU};
  // The mock makes this 2 at a call that would spoil the capture.
  long* capturing = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "mock_capturing");
  CHECK(capturing != NULL);
  barlease_lease_t* lease;
  barlease_copier_t* copier;
  OK(barlease_acquire(session, &spec, 0, &lease));
  *capturing = 1;
  OK(barlease_copier_create(session, lease, NULL, &copier));
  OK(barlease_copier_write(copier, 0, "J", 1, BARLEASE_ENGINE_DMA));
  barlease_copier_free(copier);
  barlease_lease_free(lease);
  CHECK(*capturing == 1 && count_leases(BARLEASE_LEASE_ANY) == 0);
}

// The mock's allocations have 2 MiB each. `place` is an address in such units.
static barlease_status_t try_to_register(uint64_t place, uint64_t size) {
  return barlease_register_buffer(session, "own", (barlease_device_pointer_t){place << 21},
                                  &(barlease_buffer_options_t){.allocation_size = size});
}

static void count_call(void* calls) { ++*(int*)calls; }

static void test_register(void) {
  int calls = 0;
  const barlease_buffer_options_t owned = {
      .allocation_size = 4096, .on_unused = count_call, .user = &calls};
  FAILS(barlease_register_buffer(session, "own", (barlease_device_pointer_t){0x1234}, &owned),
        UNSUPPORTED, "VIEW_UNSUPPORTED");
  CHECK(calls == 1);
  REFUSED(barlease_register_dma_buf(session, "own", -1, false), "pass one that is open");
  REFUSED(try_to_register(10, 0), "made of several allocations");
  REFUSED(try_to_register(10, 4 << 20), "has 2097152");
  REFUSED(try_to_register(1, 1 << 20), "has 2097152");
  // These reach the broker, whose mock GPU takes no memory.
  FAILS(try_to_register(10, 2 << 20), UNSUPPORTED, "VIEW_UNSUPPORTED");
  FAILS(try_to_register(4, 0), UNSUPPORTED, "VIEW_UNSUPPORTED");
  REFUSED(
      barlease_create_buffer(session, "own", 1, &(barlease_buffer_options_t){.allocation_size = 1}),
      "has an allocation_size");
}

const test_case_t lease_cases[] = {
    {"a range is mapped, located and unmapped", test_three_calls},
    {"a spec of zeros reads to the buffer's end", test_default_spec},
    {"a spec that makes no sense leaves no lease", test_bad_specs},
    {"extents keep to the DMA limits", test_extents},
    {"freeing a lease that gave out an address quarantines it", test_free_is_not_release},
    {"several leases come all or none", test_all_or_none},
    {"the callback for a lost lease may release and free it", test_release_from_callback},
    {"the callbacks for two lost leases may each release both", test_callbacks_release_both},
    {"any call on a lease may run beside two releases of it", test_calls_beside_release},
    {"a dma-buf is lent until it is unmapped", test_dma_buf},
    {"with CUDA, a GPU view and a copy by DMA reach the window's bytes", test_gpu_view},
    {"with CUDA, a copy and a lease's end leave a graph's capture alone", test_capture},
    {"with CUDA, memory is registered only if it is all that the caller means", test_register},
    {0},
};
