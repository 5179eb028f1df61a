// With no argument, prints the names of the cases. With a name, runs that case.

#include "tests/clients/c_cases.h"

#include <stdio.h>
#include <stdlib.h>

barlease_session_t* session;

static barlease_lease_t* held[16];
static size_t held_count;
static __thread size_t allocation_count;

#ifdef BARLEASE_SANITIZED
// NOLINTBEGIN(bugprone-reserved-identifier)
void __sanitizer_malloc_hook(const volatile void* memory, size_t size) {
  (void)memory, (void)size;
  ++allocation_count;
}
#else
void* __libc_malloc(size_t size);
// NOLINTEND(bugprone-reserved-identifier)

void* malloc(size_t size) {
  ++allocation_count;
  return __libc_malloc(size);
}
#endif

size_t allocations(void) { return allocation_count; }

void check(bool holds, const char* file, int line, const char* text) {
  if (holds) return;
  fprintf(stderr, "%s:%d: %s\nlast error: %s %s\n", file, line, text, barlease_error_reason(),
          barlease_error_message());
  _Exit(1);
}

barlease_lease_t* hold(const char* buffer, uint64_t offset, uint64_t length,
                       barlease_window_t* window) {
  const barlease_lease_spec_t spec = {
      .buffer = buffer, .offset = offset, .length = length, .access = BARLEASE_ACCESS_WRITE};
  CHECK(held_count < sizeof held / sizeof held[0]);
  OK(barlease_acquire(session, &spec, 0, &held[held_count]));
  if (window != NULL) OK(barlease_map(held[held_count], window));
  return held[held_count++];
}

static bool count_lease(const barlease_lease_info_t* info, void* user) {
  (void)info;
  ++*(size_t*)user;
  return true;
}

size_t count_leases(barlease_lease_state_t state) {
  size_t count = 0;
  OK(barlease_list_leases(session, NULL, state, count_lease, &count));
  return count;
}

static void run(const test_case_t* test) {
  OK(barlease_connect(&(barlease_session_options_t){.tenant = "control"}, &session));
  OK(barlease_create_buffer(session, "adc", 65536, NULL));
  OK(barlease_create_buffer(session, "ram", 65536, &(barlease_buffer_options_t){.device = "host"}));
  test->run();
  while (held_count != 0) barlease_lease_free(held[--held_count]);
  barlease_session_free(session);
}

int main(int argc, char** argv) {
  const test_case_t* const files[] = {session_cases, lease_cases, data_path_cases, vector_cases};
  for (size_t i = 0; i < sizeof files / sizeof files[0]; ++i) {
    for (const test_case_t* test = files[i]; test->name != NULL; ++test) {
      if (argc == 1) {
        puts(test->name);
      } else if (strcmp(argv[1], test->name) == 0) {
        run(test);
        return 0;
      }
    }
  }
  return argc == 1 ? 0 : 2;
}
