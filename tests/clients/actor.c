// The C client, behind the line protocol of tests/python/behaviour_test.py.

#include <barlease.h>
#include <inttypes.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static barlease_session_t* session;
static barlease_lease_t* lease;
static sem_t lost;
static char how_lost[64];
static char answer[256];

static void on_lost(const barlease_lease_info_t* info, void* user) {
  snprintf(how_lost, sizeof how_lost, "%s %s", barlease_lease_state_name(info->state),
           barlease_end_cause_name(info->end_cause));
  sem_post(user);
}

static bool add_lease(const barlease_lease_info_t* info, void* user) {
  (void)user;
  const size_t used = strlen(answer);
  snprintf(answer + used, sizeof answer - used, "%" PRIu64 ":%s:%s ", info->id,
           barlease_access_name(info->access), barlease_lease_state_name(info->state));
  return true;
}

static bool is(const char* word, const char* other) { return strcmp(word, other) == 0; }
static uint64_t number(const char* word) { return strtoull(word, NULL, 10); }
static barlease_duration_t milliseconds(const char* word) {
  return BARLEASE_MILLISECONDS(number(word));
}

static barlease_access_t access_of(const char* word) {
  if (is(word, "read")) return BARLEASE_ACCESS_READ;
  return is(word, "write") ? BARLEASE_ACCESS_WRITE : BARLEASE_ACCESS_EXCLUSIVE;
}

static barlease_status_t acquire(char (*words)[128]) {
  const barlease_lease_spec_t spec = {.buffer = words[1],
                                      .offset = number(words[2]),
                                      .length = number(words[3]),
                                      .access = access_of(words[4]),
                                      .views = BARLEASE_VIEW_CPU,
                                      .take_over = is(words[0], "take-over"),
                                      .time_to_live = milliseconds(words[6]),
                                      .on_lost = on_lost,
                                      .user = &lost};
  barlease_lease_t* granted;
  barlease_status_t status = barlease_acquire(session, &spec, milliseconds(words[5]), &granted);
  if (status != BARLEASE_OK) return status;
  barlease_lease_free(lease);
  lease = granted;
  const barlease_lease_info_t* info;
  status = barlease_lease_info(lease, &info);
  if (status == BARLEASE_OK) snprintf(answer, sizeof answer, "%" PRIu64, info->id);
  return status;
}

static barlease_status_t act_on_lease(char (*words)[128]) {
  barlease_status_t status = BARLEASE_OK;
  if (is(words[0], "write") || is(words[0], "read")) {
    barlease_window_t window;
    status = barlease_map(lease, &window);
    if (status != BARLEASE_OK) return status;
    return is(words[0], "write")
               ? barlease_window_write(&window, number(words[1]), words[2], strlen(words[2]))
               : barlease_window_read(&window, number(words[1]), answer, number(words[2]));
  }
  if (is(words[0], "check")) return barlease_lease_check(lease);
  if (is(words[0], "address")) {
    barlease_extent_t extent;
    status = barlease_physical_address(lease, 0, &extent);
    snprintf(answer, sizeof answer, "%" PRIu64 " %" PRIu64, extent.address.value, extent.length);
  } else if (is(words[0], "release")) {
    barlease_lease_state_t state;
    status = barlease_release(lease, &state);
    snprintf(answer, sizeof answer, "%s", barlease_lease_state_name(state));
  } else if (is(words[0], "abandon")) {
    barlease_lease_free(lease);
    lease = NULL;
  } else if (is(words[0], "await-loss")) {
    while (sem_wait(&lost) != 0) continue;
    snprintf(answer, sizeof answer, "%s", how_lost);
  } else {
    abort();
  }
  return status;
}

static barlease_status_t act(char (*words)[128]) {
  if (is(words[0], "connect")) {
    barlease_session_free(session);
    return barlease_connect(&(barlease_session_options_t){.socket = words[1], .tenant = words[2]},
                            &session);
  }
  if (is(words[0], "create"))
    return barlease_create_buffer(session, words[1], number(words[2]),
                                  &(barlease_buffer_options_t){.device = words[3]});
  if (is(words[0], "delete")) return barlease_delete_buffer(session, words[1]);
  if (is(words[0], "grant"))
    return barlease_grant(session, words[1], words[2], access_of(words[3]));
  if (is(words[0], "withdraw")) return barlease_withdraw_grant(session, words[1], words[2]);
  if (is(words[0], "acquire") || is(words[0], "take-over")) return acquire(words);
  if (is(words[0], "revoke"))
    return barlease_revoke(session, number(words[1]), milliseconds(words[2]), NULL);
  if (is(words[0], "leases"))
    return barlease_list_leases(session, NULL, BARLEASE_LEASE_ANY, add_lease, NULL);
  return act_on_lease(words);
}

int main(void) {
  sem_init(&lost, 0, 0);
  char line[1024];
  while (fgets(line, sizeof line, stdin) != NULL) {
    char words[7][128] = {{0}};
    sscanf(line, "%127s %127s %127s %127s %127s %127s %127s", words[0], words[1], words[2],
           words[3], words[4], words[5], words[6]);
    memset(answer, 0, sizeof answer);
    const barlease_status_t status = act(words);
    if (status == BARLEASE_OK) {
      printf("ok %s\n", answer);
    } else {
      printf("%s %s %s\n", barlease_status_name(status), barlease_error_reason(),
             barlease_error_message());
    }
    fflush(stdout);
  }
  barlease_lease_free(lease);
  barlease_session_free(session);
  return 0;
}
