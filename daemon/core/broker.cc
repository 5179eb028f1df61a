#include "daemon/core/broker.h"

#include <algorithm>

#include "daemon/core/device_states.h"

namespace barlease::core {

Broker::Broker(Environment environment) : parts_{std::move(environment)} {
  parts_.ledger.counters.serial = parts_.world.serial_floor;
  for (const std::shared_ptr<Device>& device : parts_.world.devices) AddDevice(device);
}

void Broker::AddDevice(std::shared_ptr<Device> device) {
  DeviceIdentity identity = device->Identify();
  const std::lock_guard lock(mutex_);
  DeviceEntry& entry = parts_.ledger.devices.emplace_back();
  entry.identity = std::move(identity);
  entry.device = std::move(device);
}

void Broker::Tick() {
  const Transaction tx(*this);
  // The clock has served the last request.
  wake_at_ = kNever;
  tx->schedule.Run([&](Lease& lease) { tx->lifecycle.AlarmRang(lease); });
}

void Transaction::Begin() { (*this)->schedule.BeginTransaction((*this)->world.clock.Now()); }

void Transaction::End() {
  Parts& parts = **this;
  const Environment& world = parts.world;
  parts.admission.Serve();
  StopIdleDevices(*this);
  StartJobs();
  if (const auto changes = parts.ledger.TakeChanges(parts.now())) world.journal.Append(*changes);
  ForEach(parts.ledger.buffers, std::exchange(parts.effects.boards_to_post, {}),
          [&](const Buffer& buffer) { PostBoard(parts.ledger, buffer, world.wake); });
  for (const Event& event : std::exchange(parts.effects.events, {})) world.audit(event);
  for (const auto& [span, time] : std::exchange(parts.effects.spans, {})) world.observe(span, time);

  const Time wake_at =
      std::min(parts.schedule.EndTransaction(world.clock), parts.admission.NextDeadline());
  if (std::exchange(broker_.wake_at_, wake_at) != wake_at) world.clock.WakeAt(wake_at);
  UnlockAndRunOutbox();
}

void Transaction::StartJobs() {
  const Environment& world = (*this)->world;
  for (JobOrder& ordered : std::exchange((*this)->effects.jobs, {})) {
    const auto order = std::make_shared<JobOrder>(std::move(ordered));
    const auto job = [&world, &broker = broker_, order] {
      const JobOrder::Result result = order->Run(world.peers);
      const Transaction tx(broker);
      tx->lifecycle.JobDone(*order, result);
      // The order lets go of the memory now, so that whoever hears of the lease's end finds it
      // free.
      tx->effects.garbage.push_back(std::make_shared<JobOrder>(std::move(*order)));
    };
    (*this)->effects.outbox.emplace_back(
        [&world, job, tenant = order->tenant] { world.in_background(job, tenant); });
  }
}

void Transaction::UnlockAndRunOutbox() {
  Effects& effects = (*this)->effects;
  auto garbage = std::exchange(effects.garbage, {});
  // Only one thread at a time runs the outbox. That keeps its order, even if its work calls back.
  const bool runner = !effects.outbox.empty() && !std::exchange(broker_.running_outbox_, true);
  lock_.unlock();
  garbage.clear();
  while (runner) {
    lock_.lock();
    const auto batch = std::exchange(effects.outbox, {});
    broker_.running_outbox_ = !batch.empty();
    lock_.unlock();
    if (batch.empty()) break;
    for (const auto& work : batch) work();
  }
}

}  // namespace barlease::core
