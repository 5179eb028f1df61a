// The baseline of `barlease-bench comm`: MPI between the ranks' CPUs, with staged copies to and
// from the GPU. The benchmark builds it with the host's own mpicc, so it needs no CUDA header.
//
// Rank 0 answers each line "TASK RANKS BYTES COUNT BASE" with "NANOSECONDS WRONG". With the
// argument "cpu", host memory stands in for the GPU's.

#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)

#include <dlfcn.h>
#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// As in exchange.h.
enum { kBandwidth, kPingPong, kBarrier };
enum { kWindow = 16, kHalf = kWindow / 2, kLongest = 2 << 20 };

struct Order {
  uint64_t task, ranks, bytes, count, base;
};

// With one stream for each half of the window.
static struct {
  void* library;
  int (*copy_in)(char* device, const char* host, size_t size, void* stream);
  int (*copy_out)(char* host, const char* device, size_t size, void* stream);
  int (*wait)(void* stream);
  int (*launch)(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*,
                void**, void**);
  void* streams[2];
  void* empty_kernel;
} cuda;

static char* device;
static char* staging;
static int rank;

static void fail(const char* step, int error) {
  fprintf(stderr, "staged MPI, rank %d: %s failed (error %d)\n", rank, step, error);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void check(int error, const char* step) {
  if (error != 0) fail(step, error);
}

static void* find(const char* name) {
  void* function = dlsym(cuda.library, name);
  check(function == NULL, name);
  return function;
}

#define CUDA(name, parameters, ...) check(((int(*) parameters)find(name))(__VA_ARGS__), name)

static void open_gpu(void) {
  static const char ptx[] =
      ".version 6.3\n.target sm_75\n.address_size 64\n.entry empty() { ret; }";
  int gpu = 0;
  void* context = NULL;
  void* module = NULL;
  cuda.library = dlopen("libcuda.so.1", RTLD_NOW);
  check(cuda.library == NULL, "loading libcuda.so.1");
  CUDA("cuInit", (unsigned), 0);
  CUDA("cuDeviceGet", (int*, int), &gpu, 0);
  CUDA("cuDevicePrimaryCtxRetain", (void**, int), &context, gpu);
  CUDA("cuCtxSetCurrent", (void*), context);
  CUDA("cuModuleLoadData", (void**, const void*), &module, ptx);
  CUDA("cuModuleGetFunction", (void**, void*, const char*), &cuda.empty_kernel, module, "empty");
  for (int i = 0; i < 2; ++i) CUDA("cuStreamCreate", (void**, unsigned), &cuda.streams[i], 1);
  cuda.copy_in = find("cuMemcpyHtoDAsync_v2");
  cuda.copy_out = find("cuMemcpyDtoHAsync_v2");
  cuda.wait = find("cuStreamSynchronize");
  cuda.launch = find("cuLaunchKernel");
}

static void allocate(size_t size) {
  if (cuda.library == NULL) {
    device = malloc(size);
    staging = malloc(size);
    check(device == NULL || staging == NULL, "malloc");
    return;
  }
  CUDA("cuMemAlloc_v2", (char**, size_t), &device, size);
  CUDA("cuMemAllocHost_v2", (char**, size_t), &staging, size);
}

static void copy_in(size_t to, size_t from, size_t size, int half) {
  if (cuda.library == NULL) {
    memcpy(device + to, staging + from, size);
  } else {
    check(cuda.copy_in(device + to, staging + from, size, cuda.streams[half]), "a copy in");
  }
}

static void copy_out(size_t to, size_t from, size_t size, int half) {
  if (cuda.library == NULL) {
    memcpy(staging + to, device + from, size);
  } else {
    check(cuda.copy_out(staging + to, device + from, size, cuda.streams[half]), "a copy out");
  }
}

static void await(int half) {
  if (cuda.library != NULL) check(cuda.wait(cuda.streams[half]), "waiting for a stream");
}

static uint64_t* staged_word(size_t offset) { return (uint64_t*)(staging + offset); }

static uint64_t pattern(const struct Order* order, uint64_t word) {
  return (order->base + word) * 0x9e3779b97f4a7c15;
}

// Whether the GPU has the message at `offset`, with that first word.
static int holds(const struct Order* order, size_t offset, uint64_t first) {
  memset(staging, 0, order->bytes);
  copy_out(0, offset, order->bytes, 0);
  await(0);
  int right = *staged_word(0) == first;
  for (uint64_t i = 1; i < order->bytes / 8; ++i) right &= *staged_word(8 * i) == pattern(order, i);
  return right;
}

// A hop's copy in and the next one's copy out share a stream, and so one wait.
static void ping_pong(const struct Order* order, MPI_Comm team) {
  const int bytes = (int)order->bytes;
  for (uint64_t hop = 0; hop < 2 * order->count; ++hop) {
    if ((int)(hop % 2) == rank) {
      copy_out(0, 0, bytes, 0);
      await(0);
      ++*staged_word(0);
      MPI_Send(staging, bytes, MPI_BYTE, 1 - rank, 0, team);
    } else {
      MPI_Recv(staging + bytes, bytes, MPI_BYTE, 1 - rank, 0, team, MPI_STATUS_IGNORE);
      copy_in(0, bytes, bytes, 0);
    }
  }
  await(0);
}

static size_t slot_of(const struct Order* order, uint64_t message) {
  return message % kWindow * order->bytes;
}

static int half_of(uint64_t message) { return (int)(message / kHalf % 2); }

static int batch_at(const struct Order* order, uint64_t first) {
  return first >= order->count          ? 0
         : order->count - first < kHalf ? (int)(order->count - first)
                                        : kHalf;
}

static void stage_batch(const struct Order* order, uint64_t first) {
  for (int i = 0; i < batch_at(order, first); ++i)
    copy_out(slot_of(order, first + i), 0, order->bytes, half_of(first));
}

// One half of the window is copied while the other is sent.
static void send_stream(const struct Order* order, MPI_Comm team) {
  MPI_Request requests[kHalf];
  stage_batch(order, 0);
  for (uint64_t first = 0; first < order->count; first += kHalf) {
    stage_batch(order, first + kHalf);
    await(half_of(first));
    for (int i = 0; i < batch_at(order, first); ++i) {
      uint64_t* message = staged_word(slot_of(order, first + i));
      *message = first + i;
      MPI_Isend(message, (int)order->bytes, MPI_BYTE, 1, 0, team, &requests[i]);
    }
    MPI_Waitall(batch_at(order, first), requests, MPI_STATUSES_IGNORE);
  }
  MPI_Barrier(team);
}

static int receive_stream(const struct Order* order, MPI_Comm team) {
  MPI_Request requests[kHalf];
  int right = 1;
  for (uint64_t first = 0; first < order->count; first += kHalf) {
    await(half_of(first));
    for (int i = 0; i < batch_at(order, first); ++i) {
      MPI_Irecv(staging + slot_of(order, first + i), (int)order->bytes, MPI_BYTE, 0, 0, team,
                &requests[i]);
    }
    for (int i = 0; i < batch_at(order, first); ++i) {
      const size_t slot = slot_of(order, first + i);
      MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
      right &= *staged_word(slot) == first + i;
      copy_in(slot, slot, order->bytes, half_of(first));
    }
  }
  await(0);
  await(1);
  MPI_Barrier(team);
  return right;
}

// A kernel has to end for its CPU to enter a barrier, and the next has to be launched.
static void barriers(const struct Order* order, MPI_Comm team) {
  for (uint64_t i = 0; i < order->count; ++i) {
    if (cuda.library != NULL)
      check(cuda.launch(cuda.empty_kernel, 1, 1, 1, 1, 1, 1, 0, cuda.streams[0], NULL, NULL),
            "a launch");
    await(0);
    MPI_Barrier(team);
  }
}

static void obey(const struct Order* order, MPI_Comm team) {
  for (uint64_t i = 0; i < order->bytes / 8; ++i)
    *staged_word(8 * i) = rank == 0 ? pattern(order, i) : 0;
  copy_in(0, 0, order->bytes, 0);
  await(0);
  int right = 1;
  MPI_Barrier(team);
  const double start = MPI_Wtime();
  if (order->task == kBarrier) barriers(order, team);
  if (order->task == kPingPong) ping_pong(order, team);
  if (order->task == kBandwidth && rank == 0) send_stream(order, team);
  if (order->task == kBandwidth && rank == 1) right = receive_stream(order, team);
  const double took = MPI_Wtime() - start;
  if (order->task == kPingPong)
    right = holds(order, 0, pattern(order, 0) + 2 * order->count - rank);
  if (order->task == kBandwidth && rank == 1)
    right &= holds(order, slot_of(order, order->count - 1), order->count - 1);
  int all_right = 0;
  MPI_Reduce(&right, &all_right, 1, MPI_INT, MPI_LAND, 0, team);
  if (rank != 0) return;
  printf("%.0f %d\n", took * 1e9, !all_right);
  fflush(stdout);
}

// Ranks that wait for one sleep, or they would burn the energy that is being measured.
static struct Order next_order(void) {
  struct Order order = {0};
  char line[256];
  if (rank == 0 && fgets(line, sizeof line, stdin) != NULL) {
    uint64_t* fields[] = {&order.task, &order.ranks, &order.bytes, &order.count, &order.base};
    char* rest = line;
    for (int i = 0; i < 5; ++i) *fields[i] = strtoull(rest, &rest, 10);
  }
  MPI_Request request;
  MPI_Ibcast(&order, sizeof order, MPI_BYTE, 0, MPI_COMM_WORLD, &request);
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
    usleep(2000);
  return order;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (argc < 2 || strcmp(argv[1], "cpu") != 0) open_gpu();
  allocate(rank < 2 ? (size_t)kWindow * kLongest : 8);
  for (struct Order order = next_order(); order.ranks != 0; order = next_order()) {
    MPI_Comm team;
    MPI_Comm_split(MPI_COMM_WORLD, rank < (int)order.ranks ? 0 : MPI_UNDEFINED, rank, &team);
    if (team == MPI_COMM_NULL) continue;
    obey(&order, team);
    MPI_Comm_free(&team);
  }
  MPI_Finalize();
  return 0;
}
