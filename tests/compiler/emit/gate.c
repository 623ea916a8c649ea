/* An engine in C99. GATE and HEADER name the kernel, and ENTRY this file's function. */
#include HEADER

#include <stdio.h>
#include <string.h>

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#define API(suffix) JOIN(GATE, suffix)

#define REQUIRE(condition)                                                                         \
  do {                                                                                             \
    if (!(condition)) {                                                                            \
      printf("line %d: %s\n", __LINE__, kgen_last_error());                                        \
      return 1;                                                                                    \
    }                                                                                              \
  } while (0)

enum { TOKENS = 67, STRIDE = 264, PICKS = 6 };
enum { ORDINARY_ROW, UNDERFLOW_ROW, NAN_ROW };

static float logits[TOKENS][STRIDE], bias[256], weights[TOKENS][PICKS], shared[TOKENS][2];
static int32_t ids[TOKENS][PICKS];

static void print_notice(void *user, const char *text) { printf("%s: %s\n", (char *)user, text); }

/* By its bits, since this file may be compiled with -ffast-math. */
static int is_nan(const float *value) {
  uint32_t bits;
  memcpy(&bits, value, sizeof bits);
  return (bits & 0x7fffffff) > 0x7f800000;
}

static int check_and_clear(void) {
  for (int token = 0; token < TOKENS; ++token)
    for (int pick = 0; pick < PICKS; ++pick) {
      const float *weight = &weights[token][pick];
      int kind = token % 3;
      REQUIRE(ids[token][pick] == (kind == ORDINARY_ROW ? 50 - 7 * pick : pick));
      REQUIRE(is_nan(weight) == (kind == NAN_ROW));
      REQUIRE(kind == NAN_ROW || (*weight > 0.9999f && *weight < 1.0001f));
    }
  memset(ids, 0xff, sizeof ids);
  memset(weights, 0, sizeof weights);
  return 0;
}

int ENTRY(void) {
  static char label[] = "notice";
  static const float global_scale = 1;
  for (int token = 0; token < TOKENS; ++token)
    for (int column = 0; column < STRIDE; ++column)
      if (token % 3 == NAN_ROW)
        memset(&logits[token][column], 0xff, sizeof(float));
      else
        logits[token][column] = token % 3 == UNDERFLOW_ROW ? -1e8f : 0;
  /* Equal enough to give equal weights, and far enough apart to fix the order. */
  for (int token = ORDINARY_ROW; token < TOKENS; token += 3)
    for (int pick = 0; pick < PICKS; ++pick)
      logits[token][50 - 7 * pick] = 2e-5f * (float)(PICKS - pick);

  API(_args) args;
  API(_args_init)(&args);
  args.tokens = TOKENS;
  args.logits = logits[0];
  args.logits_stride = STRIDE;
  args.bias = bias;
  args.global_scale = &global_scale;
  args.route_scale = 8.0f;
  args.weights = weights[0];
  args.ids = ids[0];
  args.shared = shared[0];

  kgen_set_notice_handler(print_notice, label);
  for (int round = 0; round < 2; ++round) {
    REQUIRE(API(_run)(&args, NULL) == KGEN_OK);
    REQUIRE(check_and_clear() == 0);
  }
  const kgen_variant *chosen = kgen_last_run().variant;
  printf("chose %s:%s\n", kgen_target_name(chosen->target), chosen->name);

  REQUIRE(API(_ref)(&args) == KGEN_OK);
  REQUIRE(check_and_clear() == 0);
  if (API(_cpu)(&args, NULL) == KGEN_OK)
    REQUIRE(check_and_clear() == 0);
  else
    printf("cpu: %s\n", kgen_last_error());

  REQUIRE(API(_xpu)(&args, NULL, NULL) == KGEN_ERROR_UNAVAILABLE);
  REQUIRE(API(_cuda)(&args, NULL, NULL) == KGEN_ERROR_UNAVAILABLE);
  kgen_device *device = NULL;
  REQUIRE(kgen_xpu_open(NULL, NULL, &device) != KGEN_OK);
  printf("xpu: %s\n", kgen_last_error());
  return 0;
}
