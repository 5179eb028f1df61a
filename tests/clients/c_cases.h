// What the cases of the C API share. tests/python/c_api_test.py runs each against a new broker.

#pragma once

#include <barlease.h>
#include <string.h>

typedef struct {
  const char* name;
  void (*run)(void);
} test_case_t;

// Each ends with a case that has no name.
extern const test_case_t session_cases[], lease_cases[], data_path_cases[], vector_cases[];

// Of the tenant `control`, an admin. It has "adc" on the mock GPU and "ram" on host, of 64 KiB
// each.
extern barlease_session_t* session;

#define CHECK(condition) check((condition), __FILE__, __LINE__, #condition)
#define SAME(text, expected) CHECK(strcmp((text), (expected)) == 0)
#define OK(call) CHECK((call) == BARLEASE_OK)
#define FAILS(call, kind, reason) \
  CHECK((call) == BARLEASE_ERROR_##kind && strcmp(barlease_error_reason(), (reason)) == 0)
// For an argument that makes no sense.
#define REFUSED(call, words) \
  CHECK((call) == BARLEASE_ERROR_INVALID_ARGUMENT && strstr(barlease_error_message(), (words)))

// What an out-parameter has before a call that must clear it.
#define GARBAGE ((void*)&session)

void check(bool holds, const char* file, int line, const char* text);

// A write lease, mapped if there is a `window`. It is freed after the case.
barlease_lease_t* hold(const char* buffer, uint64_t offset, uint64_t length,
                       barlease_window_t* window);
size_t count_leases(barlease_lease_state_t state);
// How often this thread has called malloc.
size_t allocations(void);
