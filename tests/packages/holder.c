// holder BUFFER [PEER]: leases a buffer's first page and signs it at byte 8, then counts in its
// first word until it is killed. It exits if the lease is lost.

#include <barlease.h>
#include <stdio.h>
#include <unistd.h>

static barlease_status_t hold(const char* buffer, const char* peer) {
  const barlease_lease_spec_t spec = {
      .buffer = buffer, .length = 4096, .access = BARLEASE_ACCESS_WRITE, .peer = peer};
  barlease_session_t* session = NULL;
  barlease_lease_t* lease = NULL;
  barlease_window_t window;
  const barlease_bus_extent_t* extents = NULL;
  size_t count = 0;
  barlease_status_t status = barlease_connect(NULL, &session);
  if (status == BARLEASE_OK) status = barlease_acquire(session, &spec, BARLEASE_SECONDS(1), &lease);
  if (status == BARLEASE_OK) status = barlease_map(lease, &window);
  if (status == BARLEASE_OK && peer != NULL) status = barlease_bus_extents(lease, &extents, &count);
  if (status == BARLEASE_OK) status = barlease_window_write(&window, 8, "signed", 6);
  for (uint64_t beat = 1; status == BARLEASE_OK; ++beat) {
    usleep(100000);
    status = barlease_lease_check(lease);
    if (status == BARLEASE_OK) status = barlease_window_write(&window, 0, &beat, sizeof beat);
  }
  return status;
}

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  if (hold(argv[1], argv[2]) != BARLEASE_OK) fprintf(stderr, "%s\n", barlease_error_message());
  return 1;
}
