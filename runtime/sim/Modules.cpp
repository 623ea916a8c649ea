#include "runtime/sim/Modules.h"

#include "runtime/sim/Memory.h"
#include "runtime/sim/OpenCl.h"
#include "runtime/sim/Settings.h"
#include "runtime/sim/xe2/Battlemage.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>
#include <optional>

namespace kgen::sim {
namespace {

struct Module : Object {
  static constexpr const char *kind = "module";

  /// Each kernel is prepared at its first launch. This releases the driver's lock meanwhile.
  const Program &programOf(const Signature &kernel) {
    if (!programs.contains(&kernel)) {
      std::unique_ptr<Program> program = [&] {
        Unlocked unlocked;
        return code->prepare(kernel);
      }();
      programs.emplace(&kernel, std::move(program));
    }
    return *programs.at(&kernel);
  }

  std::unique_ptr<ModuleCode> code;
  std::map<const Signature *, std::unique_ptr<Program>> programs;
};

struct BuildLog : Object {
  static constexpr const char *kind = "build log";
  std::string text;
};

struct Kernel : Object {
  static constexpr const char *kind = "kernel";
  std::shared_ptr<Module> module;
  const Signature *signature = nullptr;
  std::optional<std::array<size_t, 3>> groupSize;
  std::vector<std::optional<Argument>> arguments;

  void expect(bool holds, ze_result_t result, const std::string &complaint) const {
    if (!holds)
      throw Refusal{result, signature->name + ": " + complaint};
  }
};

std::unique_ptr<ModuleCode> loadCode(const ze_module_desc_t &description) {
  require(description.pInputModule && description.inputSize >= sizeof(uint32_t),
          ZE_RESULT_ERROR_INVALID_SIZE, "the module is empty");
  require(!description.pConstants || description.pConstants->numConstants == 0,
          ZE_RESULT_ERROR_UNSUPPORTED_FEATURE, "the simulator has no specialisation constants");
  bool isNative = description.format != ZE_MODULE_FORMAT_IL_SPIRV;
  if (isBattlemage()) {
    std::string_view bytes(reinterpret_cast<const char *>(description.pInputModule),
                           description.inputSize);
    Unlocked unlocked;
    return isNative ? xe2::loadNative(bytes)
                    : xe2::loadSpirv(bytes, description.pBuildFlags ? description.pBuildFlags : "");
  }
  require(!isNative, ZE_RESULT_ERROR_INVALID_NATIVE_BINARY,
          "the simulator's CPU device runs SPIR-V, not native binaries");
  std::vector<uint32_t> words(description.inputSize / sizeof(uint32_t));
  std::memcpy(words.data(), description.pInputModule, words.size() * sizeof(uint32_t));
  return loadOnCpu(std::move(words));
}

void createModule(ze_context_handle_t context, ze_device_handle_t,
                  const ze_module_desc_t *description, ze_module_handle_t *handle,
                  ze_module_build_log_handle_t *logHandle) {
  lookUp<Context>(context);
  auto log = std::make_shared<BuildLog>();
  if (logHandle)
    publish(log, logHandle);
  try {
    auto module = std::make_shared<Module>();
    module->code = loadCode(deref(description));
    publish(module, handle);
  } catch (Refusal &refusal) {
    if (logHandle)
      log->text.swap(refusal.text);
    throw;
  }
}

void copyText(const std::string &text, size_t *bytes, char *destination) {
  if (destination && deref(bytes) > 0)
    destination[text.copy(destination, *bytes - 1)] = '\0';
  else
    deref(bytes) = text.size() + 1;
}

void getLog(ze_module_build_log_handle_t handle, size_t *bytes, char *text) {
  copyText(lookUp<BuildLog>(handle)->text, bytes, text);
}

void getKernelNames(ze_module_handle_t handle, uint32_t *count, const char **names) {
  const auto &kernels = lookUp<Module>(handle)->code->kernels;
  if (!names || deref(count) > kernels.size())
    deref(count) = kernels.size();
  for (uint32_t index = 0; names && index < *count; ++index)
    names[index] = kernels[index].name.c_str();
}

void getModuleProperties(ze_module_handle_t, ze_module_properties_t *properties) {
  deref(properties).flags = 0;
}

void createKernel(ze_module_handle_t module, const ze_kernel_desc_t *description,
                  ze_kernel_handle_t *handle) {
  auto kernel = std::make_shared<Kernel>();
  kernel->module = lookUp<Module>(module);
  std::string name = &deref(deref(description).pKernelName);
  const auto &kernels = kernel->module->code->kernels;
  auto found = std::ranges::find(kernels, name, &Signature::name);
  if (found == kernels.end())
    throw Refusal{ZE_RESULT_ERROR_INVALID_KERNEL_NAME, "the module has no kernel " + name};
  kernel->signature = &*found;
  kernel->arguments.resize(found->parameters.size());
  publish(kernel, handle);
  ++kernel->module->pendingUses;
}

void destroyKernel(ze_kernel_handle_t handle) {
  auto kernel = lookUp<Kernel>(handle);
  removeHandle(*kernel, Kernel::kind);
  --kernel->module->pendingUses;
}

void setGroupSize(ze_kernel_handle_t handle, uint32_t x, uint32_t y, uint32_t z) {
  auto kernel = lookUp<Kernel>(handle);
  const auto &required = kernel->signature->groupSize;
  uint64_t threads = std::max({x, y, z}) > maxGroupSize ? 0 : x * y * z;
  kernel->expect(threads > 0 && threads <= maxGroupSize,
                 ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION, "a group has 1 to 1024 threads");
  kernel->expect(required[0] == 0 || required == std::array{x, y, z},
                 ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION,
                 "the group size is not the one that it was compiled for");
  kernel->groupSize = {x, y, z};
}

void suggestGroupSize(ze_kernel_handle_t handle, uint32_t threads, uint32_t, uint32_t, uint32_t *x,
                      uint32_t *y, uint32_t *z) {
  auto size = lookUp<Kernel>(handle)->signature->groupSize;
  if (size[0] == 0)
    size = {std::gcd(threads, 256U), 1, 1};
  std::tie(deref(x), deref(y), deref(z)) = std::tuple_cat(size);
}

void setArgument(ze_kernel_handle_t handle, uint32_t index, size_t bytes, const void *value) {
  auto kernel = lookUp<Kernel>(handle);
  if (index >= kernel->arguments.size())
    kernel->expect(false, ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX,
                   "there is no argument " + std::to_string(index));
  const Parameter &parameter = kernel->signature->parameters[index];
  if (parameter.bytes != 0 && parameter.bytes != bytes)
    kernel->expect(false, ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE,
                   "argument " + std::to_string(index) + " takes " +
                       std::to_string(parameter.bytes) + " bytes, not " + std::to_string(bytes));
  auto &slot = kernel->arguments[index];
  Argument &argument = slot ? *slot : slot.emplace();
  argument.bytes = bytes;
  if (parameter.kind == Parameter::LocalPointer)
    return;
  argument.value.assign(bytes, std::byte{0});
  if (value)
    std::memcpy(argument.value.data(), value, bytes);
}

void getKernelProperties(ze_kernel_handle_t handle, ze_kernel_properties_t *properties) {
  const Signature &signature = *lookUp<Kernel>(handle)->signature;
  clearProperties(properties);
  properties->numKernelArgs = signature.parameters.size();
  properties->requiredGroupSizeX = signature.groupSize[0];
  properties->requiredGroupSizeY = signature.groupSize[1];
  properties->requiredGroupSizeZ = signature.groupSize[2];
  properties->spillMemSize = signature.spillBytes;
  properties->requiredSubgroupSize = signature.subgroupSize;
  properties->maxSubgroupSize = signature.subgroupSize ? signature.subgroupSize : 16;
  properties->maxNumSubgroups = maxGroupSize / properties->maxSubgroupSize;
}

void getKernelName(ze_kernel_handle_t handle, size_t *bytes, char *name) {
  copyText(lookUp<Kernel>(handle)->signature->name, bytes, name);
}

/// Replaces the application's pointer with the device's, and returns its allocation.
std::shared_ptr<Allocation> translatePointer(const Kernel &kernel, size_t index,
                                             Argument &argument) {
  void *pointer = nullptr;
  std::memcpy(&pointer, argument.value.data(), sizeof pointer);
  if (!pointer)
    return nullptr;
  auto allocation = findAllocation(pointer);
  kernel.expect(allocation != nullptr, ZE_RESULT_ERROR_INVALID_ARGUMENT,
                "argument " + std::to_string(index) +
                    " points to memory that Level Zero did not allocate, or has freed");
  pointer = allocation->translate(pointer);
  argument.allocation = allocation->contents();
  std::memcpy(argument.value.data(), &pointer, sizeof pointer);
  return allocation;
}

} // namespace

Command launchCommand(ze_kernel_handle_t handle, const ze_group_count_t &groups) {
  auto kernel = lookUp<Kernel>(handle);
  kernel->expect(kernel->groupSize.has_value(), ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION,
                 "its group size was never set");
  Grid grid{*kernel->groupSize, {groups.groupCountX, groups.groupCountY, groups.groupCountZ}};
  kernel->expect(std::ranges::min(grid.groups) > 0, ZE_RESULT_ERROR_INVALID_ARGUMENT,
                 "the launch has no groups");

  std::vector<Argument> arguments;
  std::vector<std::shared_ptr<Allocation>> memory;
  for (size_t index = 0; index < kernel->arguments.size(); ++index) {
    kernel->expect(kernel->arguments[index].has_value(), ZE_RESULT_ERROR_INVALID_ARGUMENT,
                   "argument " + std::to_string(index) + " was never set");
    arguments.push_back(*kernel->arguments[index]);
    if (kernel->signature->parameters[index].kind == Parameter::GlobalPointer)
      if (auto allocation = translatePointer(*kernel, index, arguments.back()))
        memory.push_back(allocation);
  }

  Command command;
  command.uses.assign(memory.begin(), memory.end());
  command.uses.push_back(kernel);
  command.work = [=, &program = kernel->module->programOf(*kernel->signature)] {
    program.run(arguments, grid);
    kernel->expect(std::ranges::none_of(memory, &Allocation::overrun), ZE_RESULT_ERROR_DEVICE_LOST,
                   "it wrote past the end of an allocation");
  };
  return command;
}

KGEN_SIM_TABLE(Module, module) {
  table.pfnCreate = entry<createModule>;
  table.pfnDestroy = entry<destroy<Module, ze_module_handle_t>>;
  table.pfnGetKernelNames = entry<getKernelNames>;
  table.pfnGetProperties = entry<getModuleProperties>;
}

KGEN_SIM_TABLE(ModuleBuildLog, module_build_log) {
  table.pfnDestroy = entry<destroy<BuildLog, ze_module_build_log_handle_t>>;
  table.pfnGetString = entry<getLog>;
}

KGEN_SIM_TABLE(Kernel, kernel) {
  table.pfnCreate = entry<createKernel>;
  table.pfnDestroy = entry<destroyKernel>;
  table.pfnSetGroupSize = entry<setGroupSize>;
  table.pfnSuggestGroupSize = entry<suggestGroupSize>;
  table.pfnSetArgumentValue = entry<setArgument>;
  table.pfnGetProperties = entry<getKernelProperties>;
  table.pfnGetName = entry<getKernelName>;
  acceptHint(table.pfnSetCacheConfig);
  acceptHint(table.pfnSetIndirectAccess);
}

} // namespace kgen::sim
