#include "tools/execute/Executor.h"
#include "compiler/Compile.h"
#include "compiler/frontend/Frontend.h"
#include "compiler/support/Error.h"
#include "tests/runtime/cuda/MockCuda.h"
#include "tools/execute/HostCode.h"
#include "tools/judge/Inputs.h"
#include "tools/judge/Judge.h"

#include <doctest/doctest.h>

using namespace kgen;

namespace {

constexpr llvm::StringLiteral everyKindOfTensor = R"(
kernel mixed() {
  in     x:     bf16[T, 256]
  weight w:     f32[8, 256]
  in     gain:  f16
  in     shift: i32
  in     id:    i32[T]
  in     table: f32[?, 8]
  inout  total: f32[T, 8]
  out    y:     f32[T, 8]
  y = w @ x * gain + table[id] + shift
  total = total + 1
})";

constexpr llvm::StringLiteral copyKernel = R"(
kernel copy() {
  in  x: f32[T, 4]
  out y: f32[T, 4]
  y = x
})";

struct Built {
  Built(llvm::StringRef text, Target target) {
    loadDialects(context);
    spec = loadSpecText(context, text);
    CompileOptions options;
    options.targets = {target};
    compiled = compile(kernel(), options);
  }
  row::KernelOp kernel() const { return spec.kernels().front(); }

  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  Spec spec;
  CompiledKernel compiled;
};

void checkSameBits(const TensorMap &outputs, const TensorMap &expected) {
  Verdict verdict = compareBits(outputs, expected);
  CHECK_MESSAGE(verdict.passed(), verdict.report());
}

/// Runs every plan in several layouts.
void checkExecutor(const Built &built, Executor &executor) {
  KernelInputs inputs = generateInputs(built.kernel(), 21, 1);
  HostTensor before = inputs.tensors.at("total").clone();
  TensorMap outputs = executor.run(inputs);
  CHECK(sameBits(inputs.tensors.at("total"), before));
  Verdict verdict = judge(built.kernel(), inputs, outputs);
  CHECK_MESSAGE(verdict.passed(), verdict.report());

  for (size_t plan = 0; plan < executor.variant().plans.size(); ++plan)
    for (int64_t offset : {0, 3}) {
      RunOptions options = {plan, offset, offset, true};
      if (!executor.canRun(inputs, options)) {
        CHECK_THROWS_AS(executor.run(inputs, options), InputError);
        continue;
      }
      checkSameBits(executor.run(inputs, options), outputs);
      CHECK(executor.lastPlan() == plan);
    }
  CHECK(executor.microseconds(inputs, {}, 0.001) > 0);
  checkSameBits(executor.run(inputs), outputs);
  CHECK(executor.run(generateInputs(built.kernel(), 0, 1), {{}, 1, 1, true}).at("y").size() == 0);
  CHECK_FALSE(executor.lastPlan());
}

/// Makes the mock driver run a cpu variant's code as if it were the device's.
struct MockedGpu {
  explicit MockedGpu(llvm::StringRef text)
      : built(text, Target::Cpu), host(built.compiled), descriptor(host) {
    size_t index = host.variants.size() - 1;
    code = loadHostCode(host, index, descriptor);
    built.compiled.variants = {host.variants[index]};
    built.compiled.variants[0].target = Target::Cuda;
    built.compiled.variants[0].name = "sm80";

    mockCuda = {};
    mockCuda.argumentCount = [this, index](const std::string &entry) {
      auto packs = [&](const Packing &packing) { return packing.entry == entry; };
      return llvm::any_of(host.variants[index].packings, packs)
                 ? 2
                 : kgen_slot_count(&descriptor.kernel());
    };
    mockCuda.execute = [this, index](const std::string &name, unsigned groups, void **arguments) {
      std::vector<uint64_t> slots(mockCuda.argumentCount(name));
      for (auto [position, slot] : llvm::enumerate(slots))
        std::memcpy(&slot, arguments[position], sizeof slot);
      const kgen_variant &variant = descriptor.kernel().variants[index];
      for (const kgen_entry &entry : llvm::ArrayRef(variant.entries, variant.entry_count))
        if (name == entry.name)
          entry.function(slots.data(), 0, groups);
      if (afterLaunch)
        afterLaunch(slots);
    };
  }
  MockedGpu(const MockedGpu &) = delete;
  ~MockedGpu() { CHECK(mockCuda.liveObjects == 0); }

  Built built;
  CompiledKernel host;
  Descriptor descriptor;
  std::shared_ptr<void> code;
  std::function<void(llvm::ArrayRef<uint64_t>)> afterLaunch;
};

} // namespace

TEST_CASE("cpu runs every variant that this machine has") {
  Built built(everyKindOfTensor, Target::Cpu);
  TargetDevice device(Target::Cpu, {.threads = 2});
  std::string best;
  for (const Variant &variant : built.compiled.variants) {
    if (!llvm::StringRef(device.info().details).contains(variant.name)) {
      CHECK_THROWS_AS(Executor(built.compiled, device, variant.name), UnavailableError);
      continue;
    }
    Executor executor(built.compiled, device, variant.name);
    checkExecutor(built, executor);
    if (best.empty())
      best = variant.name;
  }
  CHECK(Executor(built.compiled, device).variant().name == best);
  CHECK_THROWS_AS(Executor(built.compiled, device, "mmx"), UnavailableError);
  CHECK(device.floorMicroseconds(built.compiled, 64) > 0);
}

TEST_CASE("ref finds a compiler with no PATH") {
  Built built(everyKindOfTensor, Target::Ref);
  const char *given = std::getenv("PATH");
  std::string path = given ? given : "";
  unsetenv("PATH");
  Executor executor(built.compiled, TargetDevice(Target::Ref));
  setenv("PATH", path.c_str(), 1);
  checkExecutor(built, executor);
}

// A test of its own for ctest, which can then report it as skipped.
TEST_CASE("xpu runs on the simulator" * doctest::skip()) {
  DeviceInfo info = listDevices({.simulator = Simulator::Cpu}).front();
  if (!info.available) {
    MESSAGE("skipped: " << info.details);
    return;
  }
  CHECK(info.simulated);
  Built built(everyKindOfTensor, Target::Xpu);
  TargetDevice device(Target::Xpu, {.simulator = Simulator::Cpu});
  Executor executor(built.compiled, device);
  CHECK(executor.variant().name == "portable");
  checkExecutor(built, executor);
  CHECK(device.measureRates(1 << 20).bytesPerSecond > 0);
  CHECK_THROWS_AS(TargetDevice{Target::Xpu}, UnavailableError);
}

TEST_CASE("cuda runs through the driver, and is timed by replaying a graph") {
  MockedGpu gpu(everyKindOfTensor);
  TargetDevice device(Target::Cuda);
  CHECK(device.info().name == "Mock GPU");
  Executor executor(gpu.built.compiled, device);
  checkExecutor(gpu.built, executor);
  CHECK(mockCuda.graphLaunches > 0);
  CHECK(llvm::none_of(mockCuda.launches, [](auto &launch) { return launch.stream == nullptr; }));
}

TEST_CASE("the guard catches a kernel that writes where it may not") {
  MockedGpu gpu(copyKernel);
  Executor executor(gpu.built.compiled, TargetDevice(Target::Cuda));
  KernelInputs inputs = generateInputs(gpu.built.kernel(), 3, 1);
  auto checkCaught = [&](size_t slot, int64_t element, const char *message) {
    gpu.afterLaunch = [=](llvm::ArrayRef<uint64_t> slots) {
      reinterpret_cast<float *>(slots[slot])[element] = 12345;
    };
    CHECK_THROWS_WITH_AS(executor.run(inputs, {{}, /*rowPadding=*/1, 0, /*guard=*/true}),
                         doctest::Contains(message), InternalError);
  };
  constexpr size_t x = 1, y = 3;
  checkCaught(y, -1, "outside 'y', at byte -4");
  checkCaught(y, 4, "outside 'y', at byte 16");
  checkCaught(y, 14, "outside 'y', at byte 56");
  checkCaught(x, 5, "its input 'x', near byte 20");
}

TEST_CASE("an input that is missing or misshapen is refused") {
  Built built(copyKernel, Target::Cpu);
  Executor executor(built.compiled, TargetDevice(Target::Cpu));
  KernelInputs inputs = generateInputs(built.kernel(), 3, 1);
  inputs.tokens = 4;
  CHECK_THROWS_WITH_AS(executor.run(inputs), doctest::Contains("f32[3, 4]"), InputError);
  inputs.tensors.clear();
  CHECK_THROWS_WITH_AS(executor.run(inputs), doctest::Contains("needs the tensor 'x'"), InputError);
}
