// The C++ of the README and of docs/{drivers,channels,meters,rings,copies,realtime,spaces}.md, made
// into one program. It prints what each part has done.

#include <barlease/channel.h>
#include <barlease/copier.h>
#include <barlease/raw_ring.h>
#include <barlease/realtime.h>
#include <barlease/ring.h>
#include <barlease/session.h>
#include <barlease/space.h>

#include <future>
#include <iostream>

using namespace std::chrono_literals;
using barlease::Access;

struct Samples {
  int16_t sensor[96];
};

barlease::Lease NewLease(const barlease::Session& session, const char* name, uint64_t size) {
  session.CreateBuffer(name, size, {.device = "host", .transient = true});
  return session.Acquire({.buffer = name, .access = Access::kWrite});
}

void Drive(const barlease::Session& session) {
  std::promise<std::string> cause;
  barlease::LeaseSpec spec{.buffer = "adc", .length = 4096, .access = Access::kWrite};
  spec.on_lost = [&](const barlease::LeaseInfo& lease) { cause.set_value(Name(lease.end_cause)); };
  barlease::Lease lease = session.Acquire(spec);
  lease.window().Write(0, "hello", 5);
  std::cout << lease.PhysicalExtents({.max_extents = 32}).at(0).length << " bytes\n";
  try {
    session.Acquire({.buffer = "adc", .access = Access::kWrite});
  } catch (const barlease::ConflictError& error) {
    std::cout << error.code() << " " << (error.reason() == "RANGE_CONFLICT") << " "
              << error.reason().c_str() << "\n";
  }
  session.Revoke(lease.info().id, 60s);
  std::cout << cause.get_future().get() << "\n";
  try {
    lease.CheckActive();
  } catch (const barlease::LeaseLostError&) {
    std::cout << Name(lease.Release()) << "\n";
  }
}

void Channels(const barlease::Session& session) {
  const barlease::Lease lease = NewLease(session, "channel", 4096);
  barlease::ChannelWriter<Samples> writer(lease.window());
  barlease::ChannelReader<Samples> reader(lease.window());
  barlease::Meter meter(session, "plant-1", /*deadline=*/10us);
  writer.set_meter(&meter);
  reader.set_meter(&meter);
  Samples samples{{1, 2, 3}};
  writer.Write(samples);
  writer.Close();
  Samples got{};
  while (reader.Read(got, 10s) == barlease::ReadStatus::kFrame) std::cout << got.sensor[2] << " ";
  std::cout << "in " << session.Meters().at(0).frames_read << " frame\n";
}

void Rings(const barlease::Session& session) {
  constexpr uint64_t kBytes = barlease::RingBytes(4 << 10);
  const barlease::Lease ring = NewLease(session, "frames", kBytes);
  const barlease::Lease index = NewLease(session, "index", 4096);
  barlease::RingProducer producer(ring.window(), index.window());
  barlease::RingConsumer consumer(ring.window(), index.window());
  char text[8] = {};
  size_t length = 0;
  if (producer.Write(std::as_bytes(std::span("ring")), 1s) == barlease::RingStatus::kOk &&
      consumer.Read(std::as_writable_bytes(std::span(text)), length, 1s) == barlease::RingStatus::kOk)
    std::cout << text << "\n";
  producer.Close();

  const barlease::Lease raw = NewLease(session, "raw", kBytes);
  barlease::RawRingPublisher publisher(raw.window(), /*lead=*/2 * sizeof text);
  barlease::RawRingReader reader(raw.window());
  raw.window().Write(publisher.offset(), "rawring", sizeof text);
  publisher.Advance(sizeof text);
  if (reader.Read(std::as_writable_bytes(std::span(text)), 1s) == barlease::RingStatus::kOk)
    std::cout << text << "\n";
}

void Copies(const barlease::Session& session) {
  const barlease::Lease lease = NewLease(session, "copies", 1 << 20);
  barlease::Copier copier(session, lease);
  std::shared_ptr<std::byte> samples = copier.AllocatePinned(1 << 20);
  std::memset(samples.get(), 'c', 1 << 20);
  copier.Write(0, samples.get(), 1 << 20);
  char text[4] = {};
  copier.Read(4096, text, 3, barlease::Engine::kBar);
  std::cout << text << "\n";
}

// These need hardware or privileges, so they only have to compile and link.
void WithHardware(const barlease::Session& session, int container, barlease::DevicePointer pointer) {
  barlease::Lease lease = session.Acquire({
      .buffer = "samples",
      .access = barlease::Access::kWrite,
      .views = {barlease::View::kGpu, barlease::View::kDmaBuf},
      .resident_loop = true,
      .peer = "0000:00:05.0",
      .vfio_container = container,
      .dma_limits = {.max_extents = 32, .max_extent_bytes = 128 << 20, .alignment_bytes = 64, .address_mask = (1ULL << 48) - 1},
      .take_over = true,
  });
  for (barlease::BusExtent extent : lease.BusExtents()) std::cout << extent.length;
  std::cout << lease.dma_buf().fd << lease.gpu_view().ordinal << lease.gpu_view().pointer.As<const int16_t>();
  barlease::Copier copier(session, lease, {.resident_kernel = true});
  barlease::MakeGpuRing(lease.gpu_view(), lease.gpu_view());
  session.RegisterBuffer("adc", {pointer});
  session.JoinMps();

  const barlease::DeviceInfo gpu = session.Devices().front();
  for (const barlease::RealtimeResult& result :
       {barlease::PinNear(gpu), barlease::LockMemory(), barlease::RequestFifo()}) {
    if (!result.granted) std::cerr << result.message << "\n";
  }

  const barlease::SpaceSpec spec{.buffers = {"halo"}, .ranks = 3, .slot_bytes = sizeof(Samples)};
  session.CreateBuffer("halo", barlease::SpaceBufferBytes(spec));
  const barlease::SpaceMember member(session, spec, 0);
  std::cout << member.ordinal() << member.space().rank;
}

int main(int argc, char**) {
  barlease::Session session;
  if (argc > 1) WithHardware(session, -1, {});
  Drive(session);
  Channels(session);
  Rings(session);
  Copies(session);
}
