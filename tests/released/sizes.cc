// A built program has made room for these types, so none may change its size. These are the sizes
// on 64-bit Linux, with libstdc++.

#include <barlease.h>
#include <barlease/copier.h>
#include <barlease/meter.h>
#include <barlease/realtime.h>
#include <barlease/space.h>

static_assert(sizeof(barlease_window_t) == 24);
static_assert(sizeof(barlease_extent_t) == 16);
static_assert(sizeof(barlease_bus_extent_t) == 16);
static_assert(sizeof(barlease_realtime_result_t) == 520);
static_assert(sizeof(barlease_crossovers_t) == 48);
static_assert(sizeof(barlease_copier_options_t) == 88);
static_assert(sizeof(barlease_dma_limits_t) == 64);
static_assert(sizeof(barlease_lease_spec_t) == 208);
static_assert(sizeof(barlease_gpu_view_t) == 40);
static_assert(sizeof(barlease_dma_buf_view_t) == 40);
static_assert(sizeof(barlease_session_options_t) == 112);
static_assert(sizeof(barlease_buffer_options_t) == 80);
static_assert(sizeof(barlease_channel_options_t) == 96);
static_assert(sizeof(barlease::BufferInfo) == 136);
static_assert(sizeof(barlease::BufferOptions) == 40);
static_assert(sizeof(barlease::Copier) == 8);
static_assert(sizeof(barlease::CopyOptions) == 64);
static_assert(sizeof(barlease::DeviceInfo) == 272);
static_assert(sizeof(barlease::DmaBufView) == 24);
static_assert(sizeof(barlease::Error) == 56);
static_assert(sizeof(barlease::GpuView) == 24);
static_assert(sizeof(barlease::Lease) == 8);
static_assert(sizeof(barlease::LeaseInfo) == 336);
static_assert(sizeof(barlease::LeaseSpec) == 232);
static_assert(sizeof(barlease::Meter) == 48);
static_assert(sizeof(barlease::MeterInfo) == 136);
static_assert(sizeof(barlease::RealtimeResult) == 48);
static_assert(sizeof(barlease::Session) == 16);
static_assert(sizeof(barlease::SessionOptions) == 112);
static_assert(sizeof(barlease::SpaceMember) == 312);
static_assert(sizeof(barlease::SpaceSpec) == 80);
static_assert(sizeof(barlease::TenantInfo) == 160);
static_assert(sizeof(barlease::Window) == 24);
