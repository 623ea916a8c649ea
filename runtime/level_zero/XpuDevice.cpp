// Loading SPIR-V and launching it, in the caller's context and on the caller's command list.
#include "runtime/level_zero/LargeRegisters.h"
#include "runtime/level_zero/Session.h"

using namespace kgen::runtime;

#ifdef KGEN_HAS_LEVEL_ZERO
namespace {

class XpuModule final : public Module {
public:
  XpuModule(const XpuContext &owner, const kgen_variant &built) : Module(built), xpu(owner) {}
  ~XpuModule() override { unload(); }

  /// Leaves nothing behind if it fails, so that another binary can be tried.
  kgen_status load(const kgen_binary &binary, const char *options = KGEN_XPU_BUILD_OPTIONS) {
    entries = makeArray<Entry>(variant.entry_count);
    if (!entries)
      return outOfMemory();
    kgen_status status = createModule(binary, options);
    if (status == KGEN_OK)
      status = createKernels();
    if (status != KGEN_OK)
      unload();
    return status;
  }

  /// If a loaded entry spills, builds the SPIR-V again. A module that spills is still right, so it
  /// stays if that fails.
  void enlargeRegistersIfSpilling(const kgen_kernel &kernel) {
    if (!spills())
      return;
    XpuModule larger(xpu, variant);
    if (larger.load(variant.code, KGEN_XPU_LARGE_REGISTER_OPTIONS) != KGEN_OK) {
      kgen_notify("%s: the %s variant spills, and does not build with more registers (%s)",
                  kernel.symbol, variant.name, kgen_last_error());
      return;
    }
    std::swap(module, larger.module);
    std::swap(entries, larger.entries);
  }

  void *handle() const override { return module; }

  kgen_status enqueue(int32_t index, uint32_t groups, bool, Slots slots,
                      const kgen_queue &queue) override {
    auto *list = static_cast<ze_command_list_handle_t>(queue.stream);
    Entry &entry = entries[index];
    {
      std::lock_guard lock(entry.mutex); // The kernel holds its arguments until the append.
      for (uint32_t i = 0; i < slots.count; ++i) {
        // Older Intel drivers take a null pointer only as no value at all.
        bool isNull = slots.kinds[i] == KGEN_SLOT_POINTER && slots.values[i] == 0;
        KGEN_ZE_TRY(xpu.api, zeKernelSetArgumentValue, entry.kernel, i,
                    slots.kinds[i] == KGEN_SLOT_F32 ? 4 : 8, isNull ? nullptr : &slots.values[i]);
      }
      ze_group_count_t grid = {groups, 1, 1};
      KGEN_ZE_TRY(xpu.api, zeCommandListAppendLaunchKernel, list, entry.kernel, &grid, nullptr, 0,
                  nullptr);
    }
    if (!(queue.flags & KGEN_QUEUE_IN_ORDER))
      KGEN_ZE_TRY(xpu.api, zeCommandListAppendBarrier, list, nullptr, 0, nullptr);
    return KGEN_OK;
  }

private:
  struct Entry {
    ze_kernel_handle_t kernel = nullptr;
    std::mutex mutex;
  };

  kgen_status createModule(const kgen_binary &binary, const char *options) {
    ze_module_desc_t info = {};
    info.stype = ZE_STRUCTURE_TYPE_MODULE_DESC;
    info.format = binary.device ? ZE_MODULE_FORMAT_NATIVE : ZE_MODULE_FORMAT_IL_SPIRV;
    info.inputSize = binary.size;
    info.pInputModule = static_cast<const uint8_t *>(binary.data);
    info.pBuildFlags = options;
    ze_module_build_log_handle_t log = nullptr;
    kgen_status status = checkLevelZero(
        xpu.api.zeModuleCreate(xpu.context, xpu.device, &info, &module, &log), "zeModuleCreate");
    if (status != KGEN_OK)
      module = nullptr;
    if (!log)
      return status;
    size_t size = 0;
    if (status != KGEN_OK && xpu.api.zeModuleBuildLogGetString(log, &size, nullptr) == 0 &&
        size > 1)
      if (auto text = makeArray<char>(size + 1);
          text && xpu.api.zeModuleBuildLogGetString(log, &size, text.get()) == 0)
        kgen_fail(status, "%s: %.500s", kgen_last_error(), text.get());
    xpu.api.zeModuleBuildLogDestroy(log);
    return status;
  }

  kgen_status createKernels() {
    for (int32_t i = 0; i < variant.entry_count; ++i) {
      ze_kernel_desc_t info = {ZE_STRUCTURE_TYPE_KERNEL_DESC, nullptr, 0, variant.entries[i].name};
      KGEN_ZE_TRY(xpu.api, zeKernelCreate, module, &info, &entries[i].kernel);
      KGEN_ZE_TRY(xpu.api, zeKernelSetGroupSize, entries[i].kernel, variant.entries[i].group_size,
                  1, 1);
    }
    return KGEN_OK;
  }

  bool spills() const {
    for (const Entry &entry : items(entries.get(), variant.entry_count)) {
      ze_kernel_properties_t built = {};
      built.stype = ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES;
      if (xpu.api.zeKernelGetProperties(entry.kernel, &built) == 0 && built.spillMemSize > 0)
        return true;
    }
    return false;
  }

  void unload() {
    for (Entry &entry : items(entries.get(), entries ? variant.entry_count : 0))
      if (entry.kernel)
        xpu.api.zeKernelDestroy(entry.kernel);
    entries.reset();
    if (module)
      xpu.api.zeModuleDestroy(module);
    module = nullptr;
  }

  const XpuContext xpu;
  ze_module_handle_t module = nullptr;
  std::unique_ptr<Entry[]> entries;
};

/// Drivers before 24.05 do not know the question, and leave every flag clear.
bool deniesMatrixUnits(const XpuContext &xpu) {
  // ze_intel_device_module_dp_exp_properties_t, which is not in the loader's headers.
  struct {
    uint32_t type = 0x30013;
    void *next = nullptr;
    uint32_t flags = 0;
  } dotProducts;
  constexpr uint32_t dpasFlag = 2;
  ze_device_module_properties_t properties = {};
  properties.stype = ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES;
  properties.pNext = &dotProducts;
  return xpu.api.zeDeviceGetModuleProperties(xpu.device, &properties) == ZE_RESULT_SUCCESS &&
         dotProducts.flags != 0 && !(dotProducts.flags & dpasFlag);
}

class XpuDevice final : public Device {
public:
  XpuDevice(const XpuContext &given, const ze_device_properties_t &described)
      : Device(KGEN_XPU), xpu(given), properties(described) {}

  /// Alchemist's compiler deletes a 16-lane DPAS and reports success, so it is never tried there.
  kgen_status checkHardware(const kgen_variant &variant) const override {
    if (variant.requirement == KGEN_NEEDS_BF16_CONVERSION && properties.physicalEUSimdWidth < 16)
      return kgen_fail(KGEN_ERROR_UNAVAILABLE, "%s has no 16-lane engines", properties.name);
    if (variant.requirement != KGEN_NEEDS_DPAS ||
        (properties.physicalEUSimdWidth >= 16 && !deniesMatrixUnits(xpu)))
      return KGEN_OK;
    return kgen_fail(KGEN_ERROR_UNAVAILABLE, "%s has no 16-lane matrix units", properties.name);
  }

  kgen_status build(const kgen_kernel &kernel, const kgen_variant &variant,
                    std::unique_ptr<Module> &module) override {
    auto *made = new (std::nothrow) XpuModule(xpu, variant);
    module.reset(made);
    if (!made)
      return outOfMemory();
    KGEN_TRY(loadBestBinary(kernel, *made));
    if (variant.requirement != KGEN_NEEDS_DPAS)
      return KGEN_OK;
    const kgen_variant *portable = kgen_find_variant(&kernel, KGEN_XPU, "portable");
    if (!portable)
      return kgen_fail(KGEN_ERROR_UNAVAILABLE, "there is no portable variant to check it against");
    KGEN_TRY(loadVariant(kernel, *portable));
    return checkAgreement(xpu, *this, kernel, *made, *find(portable));
  }

  bool isHostMemory(const void *address, const kgen_queue &) const override {
    ze_memory_allocation_properties_t allocation = {};
    allocation.stype = ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES;
    return xpu.api.zeMemGetAllocProperties(xpu.context, address, &allocation, nullptr) == 0 &&
           allocation.type == ZE_MEMORY_TYPE_UNKNOWN;
  }

private:
  /// The driver knows which native binary is its own, and refuses the others.
  kgen_status loadBestBinary(const kgen_kernel &kernel, XpuModule &module) const {
    const kgen_variant &variant = module.variant;
    for (const kgen_binary &native : items(variant.natives, variant.native_count))
      if (module.load(native) == KGEN_OK)
        return KGEN_OK;
    SavedError refusal;
    refusal.save();
    KGEN_TRY(module.load(variant.code));
    if (variant.native_count > 0)
      kgen_notify("%s: the driver refused the native %s binary (%s); falling back to its SPIR-V",
                  kernel.symbol, variant.name, refusal.text);
    if (properties.physicalEUSimdWidth == 8)
      module.enlargeRegistersIfSpilling(kernel);
    return KGEN_OK;
  }

  const XpuContext xpu;
  const ze_device_properties_t properties;
};

kgen_status openXpuDevice(void *context, void *device, kgen_device **result) {
  const LevelZero *loader = levelZero();
  if (!loader)
    return KGEN_ERROR_UNAVAILABLE;
  if (!context || !device)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "kgen_xpu_open: the Level Zero %s is null",
                     context ? "device" : "context");
  XpuContext xpu = {*loader, static_cast<ze_context_handle_t>(context),
                    static_cast<ze_device_handle_t>(device)};
  ze_device_properties_t properties = {};
  properties.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES;
  KGEN_ZE_TRY(*loader, zeDeviceGetProperties, xpu.device, &properties);
  return handOver(std::unique_ptr<Device>(new (std::nothrow) XpuDevice(xpu, properties)), result);
}

} // namespace
#endif

KGEN_WEAK kgen_status kgen_xpu_open([[maybe_unused]] void *ze_context,
                                    [[maybe_unused]] void *ze_device, kgen_device **device) {
  if (!device)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "kgen_xpu_open: `device` is null");
  *device = nullptr;
#ifdef KGEN_HAS_LEVEL_ZERO
  return openXpuDevice(ze_context, ze_device, device);
#else
  return kgen_fail(KGEN_ERROR_UNAVAILABLE,
                   "the kgen runtime was compiled without Level Zero: KGEN_NO_XPU was defined");
#endif
}

KGEN_FIRST_NAME(kgen_xpu_open);
