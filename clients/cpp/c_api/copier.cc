#include "barlease/copier.h"

#include <map>
#include <memory>

#include "clients/cpp/c_api/handles.h"

struct barlease_copier {
  barlease::Copier copier;
  std::map<void*, std::shared_ptr<std::byte>> pinned;
};

struct barlease_copy {
  barlease::Copier::Pending pending;
};

namespace barlease {

static barlease_engine_t ToC(Engine engine) { return static_cast<barlease_engine_t>(engine); }
static_assert(BARLEASE_ENGINE_KERNEL == static_cast<int>(Engine::kKernel));

}  // namespace barlease

namespace barlease::c {
namespace {

Copier& CopierOf(barlease_copier_t* copier) { return NotNull(copier, "copier")->copier; }

Engine ReadEngine(const barlease_engine_t& engine) {
  return Convert(engine, {Engine::kAuto, Engine::kBar, Engine::kDma, Engine::kKernel}, "engine",
                 "a BARLEASE_ENGINE_ constant");
}

// Between the C form and the C++ one, either way.
template <class To, class From>
To Recast(const From& in) {
  return {{in.write.bar_over_kernel, in.write.bar_over_dma, in.write.kernel_over_dma},
          {in.read.bar_over_kernel, in.read.bar_over_dma, in.read.kernel_over_dma}};
}

CopyOptions ReadCopyOptions(const barlease_copier_options_t& in) {
  CopyOptions out{.resident_kernel = in.resident_kernel};
  out.kernel_life = OptionalDuration(in.kernel_life, "kernel_life").value_or(out.kernel_life);
  if (in.crossovers != nullptr) out.crossovers = Recast<Crossovers>(*in.crossovers);
  return out;
}

}  // namespace
}  // namespace barlease::c

barlease_status_t barlease_copier_create(barlease_session_t* session, const barlease_lease_t* lease,
                                         const barlease_copier_options_t* options,
                                         barlease_copier_t** copier) {
  return c::CallInto(copier, "copier", [&] {
    return new barlease_copier{{c::SessionOf(session), c::LeaseOf(lease),
                                c::ReadCopyOptions(c::Options(options, "options"))}};
  });
}

void barlease_copier_free(barlease_copier_t* copier) { delete copier; }

barlease_status_t barlease_copier_write(barlease_copier_t* copier, size_t offset, const void* from,
                                        size_t length, barlease_engine_t engine) {
  return c::Call([&] {
    c::CopierOf(copier).Write(offset, c::Bytes(from, length, "from").data(), length,
                              c::ReadEngine(engine));
  });
}

barlease_status_t barlease_copier_read(barlease_copier_t* copier, size_t offset, void* to,
                                       size_t length, barlease_engine_t engine) {
  return c::Call([&] {
    c::CopierOf(copier).Read(offset, c::Bytes(to, length, "to").data(), length,
                             c::ReadEngine(engine));
  });
}

barlease_status_t barlease_copier_start_write(barlease_copier_t* copier, size_t offset,
                                              const void* from, size_t length,
                                              barlease_engine_t engine, barlease_copy_t** copy) {
  return c::CallInto(copy, "copy", [&] {
    return new barlease_copy{c::CopierOf(copier).StartWrite(
        offset, c::Bytes(from, length, "from").data(), length, c::ReadEngine(engine))};
  });
}

barlease_status_t barlease_copier_start_read(barlease_copier_t* copier, size_t offset, void* to,
                                             size_t length, barlease_engine_t engine,
                                             barlease_copy_t** copy) {
  return c::CallInto(copy, "copy", [&] {
    return new barlease_copy{c::CopierOf(copier).StartRead(
        offset, c::Bytes(to, length, "to").data(), length, c::ReadEngine(engine))};
  });
}

barlease_status_t barlease_copy_engine(const barlease_copy_t* copy, barlease_engine_t* engine) {
  return c::CallInto(engine, "engine",
                     [&] { return ToC(c::NotNull(copy, "copy")->pending.engine()); });
}

barlease_status_t barlease_copy_done(barlease_copy_t* copy, bool* done) {
  return c::CallInto(done, "done", [&] { return c::NotNull(copy, "copy")->pending.Done(); });
}

barlease_status_t barlease_copy_wait(barlease_copy_t* copy) {
  return c::Call([&] { c::NotNull(copy, "copy")->pending.Wait(); });
}

void barlease_copy_free(barlease_copy_t* copy) { delete copy; }

barlease_status_t barlease_copier_calibrate(barlease_copier_t* copier,
                                            barlease_crossovers_t* crossovers) {
  return c::CallIntoOptional(crossovers, [&] {
    return c::Recast<barlease_crossovers_t>(c::CopierOf(copier).Calibrate());
  });
}

barlease_status_t barlease_copier_allocate_pinned(barlease_copier_t* copier, size_t size,
                                                  void** memory) {
  return c::CallInto(memory, "memory", [&] {
    if (size == 0 || size > PTRDIFF_MAX)
      c::Refuse("size is " + std::to_string(size) + "; give the bytes that are needed, at least 1");
    const std::shared_ptr<std::byte> pinned = c::CopierOf(copier).AllocatePinned(size);
    copier->pinned.emplace(pinned.get(), pinned);
    return pinned.get();
  });
}

barlease_status_t barlease_copier_free_pinned(barlease_copier_t* copier, void* memory) {
  return c::Call([&] {
    if (c::NotNull(copier, "copier")->pinned.erase(memory) == 0 && memory != nullptr) {
      c::Refuse(
          "memory is not this copier's, or was freed already; give what "
          "barlease_copier_allocate_pinned gave, once");
    }
  });
}
