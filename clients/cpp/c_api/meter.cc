#include "clients/cpp/c_api/handles.h"

barlease_status_t barlease_meter_create(barlease_session_t* session, const char* name,
                                        barlease_duration_t deadline, barlease_meter_t** meter) {
  return c::CallInto(meter, "meter", [&] {
    return new barlease_meter(c::SessionOf(session), c::NotNull(name, "name"),
                              c::OptionalDuration(deadline, "deadline"));
  });
}

void barlease_meter_free(barlease_meter_t* meter) { delete meter; }

barlease_status_t barlease_meter_begin(barlease_meter_t* meter) {
  return c::Call([&] { c::NotNull(meter, "meter")->Begin(); });
}

barlease_status_t barlease_meter_end(barlease_meter_t* meter) {
  return c::Call([&] { c::NotNull(meter, "meter")->End(); });
}

barlease_status_t barlease_meter_record_latency(barlease_meter_t* meter,
                                                barlease_duration_t latency) {
  return c::Call([&] { c::NotNull(meter, "meter")->RecordLatency(barlease::Duration(latency)); });
}

barlease_status_t barlease_meter_count_written(barlease_meter_t* meter, uint64_t frames) {
  return c::Call([&] { c::NotNull(meter, "meter")->CountWritten(frames); });
}

barlease_status_t barlease_meter_count_read(barlease_meter_t* meter, uint64_t frames) {
  return c::Call([&] { c::NotNull(meter, "meter")->CountRead(frames); });
}

barlease_status_t barlease_meter_count_dropped(barlease_meter_t* meter, uint64_t frames) {
  return c::Call([&] { c::NotNull(meter, "meter")->CountDropped(frames); });
}

barlease_status_t barlease_meter_count_missed_deadline(barlease_meter_t* meter) {
  return c::Call([&] { c::NotNull(meter, "meter")->CountMissedDeadline(); });
}
