#include "runtime/sim/OpenCl.h"

#include "runtime/sim/Driver.h"

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#include <cstring>
#include <dlfcn.h>

namespace kgen::sim {
namespace {

void check(cl_int result, const std::string &step) {
  if (result != CL_SUCCESS)
    throw Refusal{ZE_RESULT_ERROR_UNKNOWN,
                  step + " failed with OpenCL error " + std::to_string(result)};
}

void *openLibrary() {
  void *library = dlopen(locateOpenCl().c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library)
    throw Refusal{ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE, dlerror()};
  return library;
}

struct OpenCl {
  void *library = openLibrary();

// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator
#define FUNCTION(name) decltype(&cl##name) name = find<decltype(&cl##name)>("cl" #name)
  FUNCTION(GetPlatformIDs);
  FUNCTION(GetDeviceIDs);
  FUNCTION(CreateContext);
  FUNCTION(CreateCommandQueueWithProperties);
  FUNCTION(CreateProgramWithIL);
  FUNCTION(BuildProgram);
  FUNCTION(GetProgramBuildInfo);
  FUNCTION(ReleaseProgram);
  FUNCTION(CreateKernel);
  FUNCTION(ReleaseKernel);
  FUNCTION(SetKernelArg);
  FUNCTION(SetKernelArgSVMPointer);
  FUNCTION(EnqueueNDRangeKernel);
  FUNCTION(Finish);
#undef FUNCTION

  cl_device_id device = nullptr;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
  /// One kernel runs at a time. It has every core anyway.
  std::mutex running;

  OpenCl() {
    cl_platform_id platform = nullptr;
    check(GetPlatformIDs(1, &platform, nullptr), "finding the platform");
    check(GetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr), "finding the CPU");
    cl_int result = CL_SUCCESS;
    context = CreateContext(nullptr, 1, &device, nullptr, nullptr, &result);
    check(result, "creating a context");
    queue = CreateCommandQueueWithProperties(context, device, nullptr, &result);
    check(result, "creating a queue");
  }

  template <class Function>
  Function find(const char *name) const {
    if (void *symbol = dlsym(library, name))
      return reinterpret_cast<Function>(symbol);
    throw Refusal{ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE, dlerror()};
  }

  std::string buildLog(cl_program program) const {
    size_t bytes = 0;
    GetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, nullptr, &bytes);
    std::vector<char> log(bytes + 1);
    GetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, bytes, log.data(), nullptr);
    return log.data();
  }

  cl_int setArgument(cl_kernel kernel, cl_uint index, Parameter::Kind kind,
                     const Argument &argument) const {
    if (kind != Parameter::GlobalPointer)
      return SetKernelArg(kernel, index, argument.bytes,
                          kind == Parameter::Value ? argument.value.data() : nullptr);
    void *pointer = nullptr;
    std::memcpy(&pointer, argument.value.data(), sizeof pointer);
    return SetKernelArgSVMPointer(kernel, index, pointer);
  }
};

OpenCl &openCl() {
  static auto *runtime = new OpenCl;
  return *runtime;
}

class CpuProgram : public Program {
public:
  CpuProgram(std::span<const uint32_t> spirv, const Signature &signature);
  void run(std::span<const Argument> arguments, const Grid &grid) const override;

private:
  Signature signature;
  std::shared_ptr<_cl_kernel> kernel;
};

CpuProgram::CpuProgram(std::span<const uint32_t> spirv, const Signature &signature)
    : signature(signature) {
  OpenCl &cl = openCl();
  cl_int result = CL_SUCCESS;
  std::shared_ptr<_cl_program> program(
      cl.CreateProgramWithIL(cl.context, spirv.data(), spirv.size_bytes(), &result),
      cl.ReleaseProgram);
  check(result, "reading the SPIR-V");
  if (cl.BuildProgram(program.get(), 1, &cl.device, "", nullptr, nullptr) != CL_SUCCESS)
    throw Refusal{ZE_RESULT_ERROR_MODULE_BUILD_FAILURE, cl.buildLog(program.get())};
  kernel.reset(cl.CreateKernel(program.get(), signature.name.c_str(), &result), cl.ReleaseKernel);
  check(result, "creating " + signature.name);
}

void CpuProgram::run(std::span<const Argument> arguments, const Grid &grid) const {
  OpenCl &cl = openCl();
  std::lock_guard lock(cl.running);
  for (cl_uint index = 0; index < arguments.size(); ++index)
    check(cl.setArgument(kernel.get(), index, signature.parameters[index].kind, arguments[index]),
          "setting an argument of " + signature.name);

  std::array<size_t, 3> threads{};
  for (size_t axis = 0; axis < threads.size(); ++axis)
    threads[axis] = grid.groups[axis] * grid.groupSize[axis];
  check(cl.EnqueueNDRangeKernel(cl.queue, kernel.get(), 3, nullptr, threads.data(),
                                grid.groupSize.data(), 0, nullptr, nullptr),
        "launching " + signature.name);
  check(cl.Finish(cl.queue), "running " + signature.name);
}

/// Compiling takes seconds, and most kernels of a module never run, so each is compiled alone.
struct CpuModule : ModuleCode {
  std::unique_ptr<Program> prepare(const Signature &kernel) const override {
    return std::make_unique<CpuProgram>(isolateKernel(spirv, kernel.name), kernel);
  }
  std::vector<uint32_t> spirv;
};

} // namespace

std::unique_ptr<ModuleCode> loadOnCpu(std::vector<uint32_t> spirv) {
  ModuleInterface interface = readInterface(spirv);
  require(!interface.usesMatrixUnits, ZE_RESULT_ERROR_MODULE_BUILD_FAILURE,
          "the simulator's CPU device has no matrix units");
  auto module = std::make_unique<CpuModule>();
  module->kernels = std::move(interface.kernels);
  module->spirv = std::move(spirv);
  return module;
}

} // namespace kgen::sim
