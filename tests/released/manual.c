// The program of docs/c.md.

#include <barlease.h>
#include <inttypes.h>
#include <stdio.h>

int main(void) {
  const barlease_lease_spec_t spec = {.buffer = "adc", .length = 4096, .access = BARLEASE_ACCESS_WRITE};
  barlease_session_t* session = NULL;
  barlease_lease_t* lease = NULL;
  barlease_window_t window;
  barlease_extent_t extent;

  const bool failed = barlease_connect(NULL, &session) ||
                      barlease_acquire(session, &spec, 0, &lease) ||
                      barlease_map(lease, &window) ||
                      barlease_window_write(&window, 0, "hello", 5) ||
                      barlease_physical_address(lease, 0, &extent) ||
                      barlease_unmap(lease) ||
                      barlease_release(lease, NULL);
  if (failed) fprintf(stderr, "%s\n", barlease_error_message());
  else printf("it was at 0x%" PRIx64 "\n", extent.address.value);

  barlease_lease_free(lease);
  barlease_session_free(session);
  return failed;
}
