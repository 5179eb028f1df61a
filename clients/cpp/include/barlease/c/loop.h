// A model that stays on the GPU, and answers each frame of one stream with a frame of another.
// barlease/loop.h and barlease/models.h describe each field and each call.

#pragma once

#include "barlease/c/base.h"
#include "barlease/c/session.h"

#ifdef __cplusplus
extern "C" {
#endif

// Any thread may call it. It keeps its session open.
typedef struct barlease_loop barlease_loop_t;

typedef enum barlease_activation {
  BARLEASE_ACTIVATION_NONE,
  BARLEASE_ACTIVATION_RELU,
  BARLEASE_ACTIVATION_LEAKY_RELU,
  BARLEASE_ACTIVATION_TANH,
  BARLEASE_ACTIVATION_SIGMOID,
  BARLEASE_ACTIVATION_GELU,
  BARLEASE_ACTIVATION_SILU,
  BARLEASE_ACTIVATION_ELU
} barlease_activation_t;

typedef struct barlease_dense_layer {
  uint32_t inputs;
  uint32_t outputs;
  // One row for each output.
  const float* weights;
  // It may be NULL.
  const float* bias;
  barlease_activation_t activation;
} barlease_dense_layer_t;

// Begin with a zeroed struct.
typedef struct barlease_dense_model {
  const barlease_dense_layer_t* layers;
  size_t layer_count;
  bool half;
  // NULL means "float32".
  const char* output_type;
  // Zero means 1.
  float input_scale;
  float output_scale;
  // If both are zero, the output has no limits but its type's.
  float lowest;
  float highest;
  uint64_t reserved[4];
} barlease_dense_model_t;

typedef struct barlease_graph_state {
  void* now;
  uint64_t bytes;
  // NULL if the graph changes `now` itself.
  void* next;
} barlease_graph_state_t;

// Begin with a zeroed struct. `input`, `output` and the state are GPU memory.
typedef struct barlease_graph_model {
  // A cudaGraph_t.
  void* graph;
  void* input;
  uint64_t input_bytes;
  void* output;
  uint64_t output_bytes;
  const char* output_type;
  const uint64_t* output_shape;
  size_t output_dimensions;
  const barlease_graph_state_t* state;
  size_t state_count;
  uint64_t reserved[4];
} barlease_graph_model_t;

// Begin with a zeroed struct, or pass NULL. A time of zero means none.
typedef struct barlease_loop_options {
  // The output's. NULL means "host".
  const char* device;
  bool transient;
  barlease_duration_t patience;
  barlease_duration_t deadline;
  barlease_duration_t wait;
  bool on_gpu;
  uint64_t reserved[4];
} barlease_loop_options_t;

typedef struct {
  // "fused", "graph" or "cpu".
  const char* way;
  uint64_t answered;
  uint64_t missed;
} barlease_loop_info_t;

BARLEASE_API barlease_status_t barlease_run_dense(barlease_session_t* session,
                                                  const barlease_dense_model_t* model,
                                                  const char* input, const char* output,
                                                  const barlease_loop_options_t* options,
                                                  barlease_loop_t** loop);
BARLEASE_API barlease_status_t barlease_run_graph(barlease_session_t* session,
                                                  const barlease_graph_model_t* model,
                                                  const char* input, const char* output,
                                                  const barlease_loop_options_t* options,
                                                  barlease_loop_t** loop);
BARLEASE_API barlease_status_t barlease_loop_update_dense(barlease_loop_t* loop,
                                                          const barlease_dense_model_t* model);
BARLEASE_API barlease_status_t barlease_loop_update_graph(barlease_loop_t* loop,
                                                          const barlease_graph_model_t* model);
BARLEASE_API barlease_status_t barlease_loop_info(const barlease_loop_t* loop,
                                                  barlease_loop_info_t* info);
// Returns BARLEASE_CLOSED, BARLEASE_WRITER_LOST, BARLEASE_TIMED_OUT, or the error that has ended
// it.
BARLEASE_API barlease_status_t barlease_loop_wait(const barlease_loop_t* loop,
                                                  barlease_duration_t timeout);
// Ends the loop, and closes its output.
BARLEASE_API barlease_status_t barlease_loop_close(barlease_loop_t* loop);
// Without a close, the output's readers are told that its writer is lost.
BARLEASE_API void barlease_loop_free(barlease_loop_t* loop);

#ifdef __cplusplus
}
#endif
